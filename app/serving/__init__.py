"""Predicting with stored models, and listing, reading and deleting them."""
