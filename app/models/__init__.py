"""What a model is, its kinds, and how it is stored and found."""
