"""Workflow runs, deployments and changes of one repository on GitHub or GitHub Enterprise."""

from planner.sources.github.source import GitHubSource

__all__ = ["GitHubSource"]
