"""The sections in the sidebar."""

from typing import Any

from django.http import HttpRequest

from portal.web.lookups import actor_of
from portal.web.topics import Section, added
from tenants.org import notifications

SECTIONS = [
    Section("Home", "house", "/", group=""),
    Section("Get to work", "terminal", "/connect/", group=""),
    Section("Notifications", "bell", "/notifications/", group=""),
    Section("Tree", "network", "/tenants/"),
    Section("Namespaces", "boxes", "/namespaces/"),
    Section("Requests", "hand", "/requests/"),
    Section("People", "users", "/people/"),
    Section("Audit trail", "scroll-text", "/audit/", group="Manage"),
    Section("API tokens", "key-round", "/tokens/", group="Manage"),
    Section("Operations", "server", "/operator/", for_operators=True, group="Manage"),
]


def navigation(request: HttpRequest) -> dict[str, Any]:
    # A request that is refused early, as for a wrong host, has no user yet.
    if not hasattr(request, "user") or not request.user.is_authenticated:
        return {}
    actor = actor_of(request)
    groups: dict[str, list[Section]] = {}
    for section in [*SECTIONS, *added("sections")]:
        if actor.is_operator or not section.for_operators:
            groups.setdefault(section.group, []).append(section)
    return {
        "actor": actor,
        "navigation": sorted(groups.items(), key=lambda group: group[0] == "Manage"),
        "stylesheets": added("stylesheets"),
        "section": request.path[: request.path.find("/", 1) + 1] or "/",
        "unread": notifications.of(actor).filter(read_at=None).count,
    }
