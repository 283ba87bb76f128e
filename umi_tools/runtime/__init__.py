"""The cache, the workers, locks, the log and atomic writes. Nothing here knows of robots."""
