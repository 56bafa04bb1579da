"""Reads the configuration and builds each workspace's sources, hooks and playbooks."""
