"""Studies that learn each person's preferences from a few choices."""
