"""Settings of the REST API."""

API_APPS = ["rest_framework"]
