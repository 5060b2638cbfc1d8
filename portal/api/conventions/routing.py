"""How a path is tied to its calls."""

from django.urls import URLPattern, path

from portal.api.conventions.calls import Topic

TENANT, CLUSTER = "tenants/<int:id>/", "clusters/<slug:cluster>/"
QUOTA = f"{TENANT}quota/<slug:cluster>/"


def route(pattern: str, topic: type[Topic], name: str | None = None, **calls: str) -> URLPattern:
    """`calls` name the topic's handler for each method: `get="list_tenants"`."""
    return path(pattern, topic.as_view(dict(calls)), name=name)
