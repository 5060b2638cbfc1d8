"""Gives every installation its one root."""

from typing import Any

from django.apps import AppConfig
from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.db.models.signals import post_migrate


def plant_root(using: str, apps: Apps = installed_apps, **_: Any) -> None:
    try:
        tenants = apps.get_model("org", "Tenant").objects.using(using)
    except LookupError:  # migrated back to nothing
        return
    if not tenants.exists():
        root = tenants.create(name="Organisation", slug="root")
        tenants.update(path=f"/{root.pk}/")


class OrgConfig(AppConfig):
    name = "tenants.org"

    def ready(self) -> None:
        post_migrate.connect(plant_root, sender=self)
