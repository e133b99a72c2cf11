"""Looking after a service: its keys over HTTP, and its backups."""
