"""Job records, their queue, and child processes."""
