"""The journal, leases and queries."""
