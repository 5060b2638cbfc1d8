"""Start-up of the portal."""

from importlib import import_module

from django.apps import AppConfig
from django.db import connection


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        # Actions wake workers through Celery's default application, which this configures.
        import_module("portal.celery")
        if connection.vendor == "postgresql":
            import_module("portal.operations.timestamps")
