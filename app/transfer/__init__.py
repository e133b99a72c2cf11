"""Transfer jobs: accepting them in the API, and fitting them in the worker's child."""
