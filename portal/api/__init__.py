"""The REST API, a module per topic."""
