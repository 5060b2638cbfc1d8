"""Quota as people write it, `{"cpu": {"limit": "5", "guarantee": "2"}}`, to integers and back."""

from collections.abc import Mapping
from typing import Any

from tenants.org.errors import BadInput
from tenants.quota import quantities, resources

# By resource, then `limit` or `guarantee`. What is left out stays as it is.
Figures = dict[str, dict[str, int | None]]

MOST_RESOURCES = 50
_SHAPE = 'Give figures by resource, like {"cpu": {"limit": "5", "guarantee": "2"}}.'


def parse(typed: Any, priority_class: str = "") -> Figures:
    """A null limit is unset, a null guarantee is zero, and a null resource is both."""
    resources.clean_priority_class(priority_class)
    if not isinstance(typed, Mapping):
        raise BadInput(_SHAPE)
    if len(typed) > MOST_RESOURCES:
        raise BadInput(f"Give {MOST_RESOURCES} resources at most.")
    figures: Figures = {}
    for name, given in typed.items():
        resource = resources.canonical(str(name))
        given = {"limit": None, "guarantee": None} if given is None else given
        if not isinstance(given, Mapping) or not given.keys() <= {"limit", "guarantee"}:
            raise BadInput(_SHAPE, field=resource)
        if resource in figures:
            raise BadInput(f"{name} is another name for {resource}, which is given too.", field=resource)
        if priority_class and resources.kind_of(resource) != resources.PODS:
            raise BadInput("Only what pods use can be scoped to a priority class.", field=resource)
        unset = {"limit": None, "guarantee": 0}
        figures[resource] = {
            part: unset[part] if value is None else quantities.parse(resource, value) for part, value in given.items()
        }
    return {resource: parts for resource, parts in figures.items() if parts}


def written(figures: Figures) -> dict[str, dict[str, str | None]]:
    return {
        resource: {part: quantities.canonical_or_none(resource, amount) for part, amount in parts.items()}
        for resource, parts in figures.items()
    }


def in_words(figures: Figures) -> str:
    """`CPU limit 8, Memory guarantee 16 GiB`."""
    return ", ".join(
        f"{resources.title(resource)} {part} {'unset' if amount is None else quantities.readable(resource, amount)}"
        for resource in sorted(figures, key=resources.in_order)
        for part, amount in figures[resource].items()
    )
