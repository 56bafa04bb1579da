# From the repository's root: docker build --file deploy/Dockerfile --tag evidence-planner .
FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/evidence-planner \
 && /opt/evidence-planner/bin/pip install --no-cache-dir --constraint requirements.txt '.[cluster]'

FROM python:3.11-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/evidence-planner evidence-planner \
 && install -d -o 10001 -g evidence-planner -m 0700 /var/lib/evidence-planner /var/lib/evidence-planner/playbooks
COPY --from=build /opt/evidence-planner /opt/evidence-planner
ENV PATH=/opt/evidence-planner/bin:$PATH \
    EVIDENCE_HOME=/var/lib/evidence-planner
# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /var/lib/evidence-planner
VOLUME /var/lib/evidence-planner
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["evidence-planner"]
CMD ["serve", "--host", "0.0.0.0"]
