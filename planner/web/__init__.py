"""Pages, sockets and the API."""
