# A first configuration for a service or a container. See docs/configuration.md.

# This folder is read-only to Evidence Planner, so playbooks saved from the pages go elsewhere.
playbooks: /var/lib/evidence-planner/playbooks

sources:
  # repo: {kind: git, path: /srv/checkout}
  # prom: {kind: prometheus, url: "http://prometheus:9090", token_env: PROM_TOKEN}
