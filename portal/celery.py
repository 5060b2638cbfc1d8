"""The Celery application. Its tasks are in `tenants.sync.tasks`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
app = Celery("tenure", include=["tenants.sync.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
