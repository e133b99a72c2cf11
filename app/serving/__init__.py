"""Using stored models: predictions, scores and suggestions; listing, reading and deleting."""
