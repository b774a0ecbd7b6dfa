"""What a replica keeps between requests: its store, caches, queues, throttles and workers."""
