"""A made-up partner and laboratory, to try the service on."""
