"""Registering source models."""
