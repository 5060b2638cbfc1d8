"""The sections in the sidebar."""

from typing import Any, NamedTuple

from django.http import HttpRequest

from portal.web.lookups import actor_of
from tenants.org import notifications


class Section(NamedTuple):
    label: str
    icon: str
    path: str
    for_operators: bool = False


GROUPS = {
    "": [
        Section("Home", "house", "/"),
        Section("Get to work", "terminal", "/connect/"),
        Section("Notifications", "bell", "/notifications/"),
    ],
    "Organisation": [
        Section("Tree", "network", "/tenants/"),
        Section("Namespaces", "boxes", "/namespaces/"),
        Section("Requests", "hand", "/requests/"),
        Section("People", "users", "/people/"),
    ],
    "Manage": [
        Section("Audit trail", "scroll-text", "/audit/"),
        Section("API tokens", "key-round", "/tokens/"),
        Section("Operations", "server", "/operator/", for_operators=True),
    ],
}


def navigation(request: HttpRequest) -> dict[str, Any]:
    # A request that is refused early, as for a wrong host, has no user yet.
    if not hasattr(request, "user") or not request.user.is_authenticated:
        return {}
    actor = actor_of(request)
    return {
        "actor": actor,
        "navigation": [
            (title, [section for section in sections if actor.is_operator or not section.for_operators])
            for title, sections in GROUPS.items()
        ],
        "section": request.path[: request.path.find("/", 1) + 1] or "/",
        "unread": notifications.of(actor).filter(read_at=None).count,
    }
