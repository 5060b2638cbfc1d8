"""How a topic with a package of its own adds to the shared pages: by `ADDITIONS` in that package's `__init__`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

from tenants.org.access import Actor

TOPICS = ("nodes", "budgets", "schedulers", "profiles", "sources")


class Section(NamedTuple):
    """An entry in the sidebar. Its path has one segment."""

    label: str
    icon: str
    path: str
    for_operators: bool = False
    group: str = "Organisation"


class Panel(NamedTuple):
    """A part of a shared page, which the page loads after itself. Its view may answer with nothing.

    The route takes the id of the page's subject (on home, none) and gets `?cluster=` where the page has one.
    `when` is given the actor and the subject, runs no query, and must be false wherever the view would refuse.
    """

    page: Literal["home", "tenant", "namespace", "request", "cluster"]
    route: str
    when: Callable[[Actor, Any], bool] = lambda actor, subject: True


@dataclass
class Additions:
    sections: Sequence[Section] = ()
    tenant_tabs: Sequence[tuple[str, str]] = ()  # a route that takes the tenant's id, and a label; for its readers
    panels: Sequence[Panel] = ()
    stylesheets: Sequence[str] = ()  # paths under portal/static


@cache
def added(part: str) -> list[Any]:
    """One field of `Additions`, from every topic."""
    return [each for topic in TOPICS for each in getattr(import_module(f"portal.web.{topic}").ADDITIONS, part)]
