"""The sample incident."""
