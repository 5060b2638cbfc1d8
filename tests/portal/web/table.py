"""The routes of the dashboard and of all its topics, as one table."""

from importlib import import_module

from django.urls import reverse

from portal.web.topics import TOPICS
from tests.portal.web import routes

TOPIC_TABLES = [import_module(f"tests.portal.web.{topic}.routes") for topic in TOPICS]
ROUTES = {name: route for table in (routes, *TOPIC_TABLES) for name, route in table.ROUTES.items()}


def address(scene, name):
    target = ROUTES[name].target
    return reverse(name, args=[getattr(scene, target).pk] if target else [])


def body_of(scene, name):
    if callable(body := ROUTES[name].body):
        return body(scene)
    return {key: getattr(scene, text[1:]).pk if str(text).startswith("@") else text for key, text in body.items()}


def pages_of(scene, role):
    return [address(scene, name) for name, route in ROUTES.items() if role in route.allowed and not route.is_button]
