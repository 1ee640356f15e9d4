"""What a web process keeps between requests: caches, queues and counts."""
