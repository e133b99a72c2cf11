"""Users' files and JSON, to named columns of numbers."""
