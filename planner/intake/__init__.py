"""The one way in for pages, the API and commands."""
