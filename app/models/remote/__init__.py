"""Models that stay with their owner, and are called over HTTP."""
