"""How pages write quantities, times and changes."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from tenants.quota import figures, quantities, resources
from tenants.quota.queries import Standing

register = template.Library()
register.filter("resource_title", resources.title)
register.filter("in_words", figures.in_words)

# A table writes hundreds of figures, most of them alike.
readable = lru_cache(maxsize=4096)(quantities.readable)
_TIME = re.compile(r"2\d{3}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)")
_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


@register.filter
def amount(figure: int | None, key: str) -> str:
    if figure is None:
        return "–"
    return f"−{readable(key, -figure)}" if figure < 0 else readable(key, figure)


def limit(figure: int | None, key: str) -> str:
    return "No limit" if figure is None else readable(key, figure)


@register.filter
def free(standing: Standing) -> str:
    if standing.effective_limit is None:
        return "No limit"
    return "Unknown" if standing.available is None else readable(standing.key, standing.available)


@register.filter
def use_of_limit(standing: Standing) -> str:
    used = "Unknown" if standing.used is None else readable(standing.key, standing.used)
    return used if standing.effective_limit is None else f"{used} of {readable(standing.key, standing.effective_limit)}"


@register.filter
def oversubscription(standing: Standing) -> str:
    if not standing.effective_limit:
        return "Over"
    # Rounded up, so that it never reads as 1.0.
    return f"{-(-10 * standing.children_limits // standing.effective_limit) / 10}×"


@register.filter
def change(pair: tuple[int | None, int | None], key: str) -> SafeString:
    before, after = (limit(figure, key) for figure in pair)
    if pair[0] == pair[1]:
        return format_html('<span class="faint">{}</span>', before)
    return format_html("{} → <strong>{}</strong>", before, after)


@register.filter
def without_link(refusal: str) -> str:
    """A refusal ends with an address, for those who read it in a terminal. Pages have a link instead."""
    return re.sub(r"\s(Ask for more at|See) https?://\S+$", "", refusal)


@register.filter
def sizes(size: dict[str, int]) -> str:
    """`CPU 2 · Memory 4 GiB`: the usual resources, or all where it holds none of those."""
    keys = [key for key in resources.USUAL if size.get(key) and key != resources.PODS] or sorted(size)
    return " · ".join(f"{resources.title(key)} {readable(key, size[key])}" for key in keys if size[key])


@register.filter
def duration(seconds: float) -> str:
    unit, size = next((span for span in _SPANS if seconds >= span[1]), _SPANS[-1])
    count = int(seconds // size)
    return f"{count} {unit}{'' if count == 1 else 's'}"


@register.filter
def moment(at: datetime) -> str:
    local = timezone.localtime(at)
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


@register.filter(expects_localtime=True)
def day(at: date) -> str:
    """As `date:"j M"`, which takes ten times as long in each row of a table."""
    return f"{at.day} {at:%b}"


@register.filter
def ago(at: datetime) -> SafeString:
    seconds = (timezone.now() - at).total_seconds()
    words = "just now" if seconds < 60 else f"{duration(seconds)} ago"
    return format_html('<time datetime="{}" title="{}">{}</time>', at.isoformat(), moment(at), words)


@register.filter
def spelled_out(value: Any) -> str:
    """An audit entry's old or new value, as words."""
    if isinstance(value, dict):
        return ", ".join(
            f"{name.replace('_', ' ')} {spelled_out(part)}"
            for name, part in value.items()
            if part not in (None, "", [], {}) or name == "limit"
        )
    if isinstance(value, list):
        return " ".join(map(spelled_out, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) and _TIME.fullmatch(value):
        with suppress(ValueError):  # a name can look like a time
            return moment(datetime.fromisoformat(value))
    return "unset" if value is None else str(value)
