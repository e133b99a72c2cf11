"""Users' files and JSON, to named and typed columns."""
