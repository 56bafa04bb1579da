"""What a worker tells its operators: counts for `/metrics`, spans and log lines."""
