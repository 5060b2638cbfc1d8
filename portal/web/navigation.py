"""The sections in the sidebar."""

from functools import lru_cache
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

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


@lru_cache(maxsize=1024)
def _menu(is_operator: bool, current: str, unread: int) -> SafeString:
    groups: dict[str, list[Section]] = {}
    for section in [*SECTIONS, *added("sections")]:
        if is_operator or not section.for_operators:
            groups.setdefault(section.group, []).append(section)
    in_order = sorted(groups.items(), key=lambda group: group[0] == "Manage")
    return render_to_string("components/sections.html", {"groups": in_order, "current": current, "unread": unread})


def navigation(request: HttpRequest) -> dict[str, Any]:
    # A request that is refused early, as for a wrong host, has no user yet.
    if not hasattr(request, "user") or not request.user.is_authenticated:
        return {}
    actor, current = actor_of(request), request.path[: request.path.find("/", 1) + 1][:40] or "/"
    return {
        "actor": actor,
        # A function, so that a part of a page, which has no sidebar, costs no query.
        "navigation": lambda: _menu(actor.is_operator, current, notifications.of(actor).filter(read_at=None).count()),
        "stylesheets": added("stylesheets"),
    }
