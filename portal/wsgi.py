"""The dashboard and the REST API as a WSGI application."""

import os

from django.core.wsgi import get_wsgi_application

from portal.operations.memory import settle_after

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
application = get_wsgi_application()
settle_after("portal.urls")
