"""The pieces of the pages about nodes and leases. Shapes are SVG, since the security policy allows no inline style."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import template
from django.conf import settings
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from portal.templatetags.components import badge, bar, drawn
from portal.templatetags.wording import amount, duration, moment
from portal.web.nodes.timeline import TICKS, Timeline
from tenants.budgets import money
from tenants.nodes import queries
from tenants.nodes.models import Lease, Node
from tenants.quota.resources import GPU

register = template.Library()
register.filter("sum_of_money", money.readable)

_STATUSES = {
    "shared": ("Shared", "plain"),
    "owned": ("Owned", "accent"),
    "leased": ("Leased", "lease"),
    "changing-hands": ("Changing hands", "warn"),
}
_GRID = format_html_join("", '<line x1="{0}%" x2="{0}%" y2="100%"/>', zip(TICKS))
_TONES = {"requested": "warn", "approved": "lease", "starting": "warn", "active": "good", "returning": "warn"}


@register.filter
def hourly(price: Decimal) -> str:
    return f"{money.price_text(price)} {settings.TENURE_CURRENCY} an hour" if price else "Free"


@register.filter
def exactly(seconds: int) -> str:
    """A notice is a promise, so it is not rounded."""
    parts = seconds // 86400 * 86400, seconds % 86400 // 3600 * 3600, seconds % 3600 // 60 * 60, seconds % 60
    return " ".join(duration(part) for part in parts if part) or "None"


@register.filter
def pairs(labels: dict[str, str]) -> list[tuple[str, str]]:
    """In a template, `labels.items` would be the label called items."""
    return sorted(labels.items())


@register.filter
def seconds_after(later: datetime, now: datetime) -> int:
    return round((later - now).total_seconds())


@register.filter
def node_names(lease: Lease) -> str:
    first, *others = lease.nodes.all()
    return first.name + (f" and {len(others)} more" if others else "")


@register.simple_tag(takes_context=True)
def lender(context: Any, lease: Lease) -> str:
    known = queries.lender_of(context["actor"], lease)
    return known.name if known else "its owner" if lease.lender_id else "a deleted tenant"


@register.simple_tag
def status(standing: queries.Standing) -> SafeString:
    return badge(*_STATUSES[standing.status])


@register.simple_tag
def health(node: Node) -> SafeString:
    if not (node.present and node.ready):
        return badge("Not ready" if node.present else "Gone", "bad")
    return badge("Cordoned", "warn") if node.cordoned else badge("Ready")


@register.simple_tag
def lease_state(lease: Lease) -> SafeString:
    return badge(lease.state.capitalize(), _TONES.get(lease.state, "plain"))


@register.simple_tag
def requested_cells(standing: queries.Standing) -> SafeString:
    """CPU, memory and GPUs: how much of each is requested."""
    cells = []
    for key, kind in (("cpu", ""), ("memory", "wide-only"), (GPU, "wide-only")):
        asked = None if standing.requested is None else standing.requested.get(key, 0)
        if whole := standing.node.allocatable.get(key):
            figures = amount(asked, key), amount(whole, key), bar(key, asked, whole)
            cells.append((kind, format_html('{} <span class="faint">of {}</span>{}', *figures)))
        else:
            cells.append((kind, SafeString('<span class="faint">–</span>')))
    return format_html_join("", '<td class="load-cell {}">{}</td>', cells)


def _track(timeline: Timeline, spans: Iterable[tuple[str, datetime, datetime]]) -> SafeString:
    seen = [(kind, start, end) for kind, start, end in spans if start < timeline.end and end > timeline.start]
    return format_html(
        '<svg class="track" aria-hidden="true">{}{}<line class="track-now" x1="{x}%" x2="{x}%" y2="100%"/></svg>',
        _GRID,
        drawn(
            '<rect class="span-{}" x="{}%" width="{}%" y="30%" height="40%" rx="4"><title>{} to {}</title></rect>',
            *((kind, *timeline.span(start, end), moment(start), moment(end)) for kind, start, end in seen),
        ),
        x=timeline.at(timeline.now),
    )


@register.simple_tag
def lease_track(timeline: Timeline, lease: Lease) -> SafeString:
    return _track(timeline, [(lease.state, lease.starts_at, min(lease.ends_at, lease.ended_at or lease.ends_at))])


@register.simple_tag
def booked_track(timeline: Timeline, standing: queries.Standing) -> SafeString:
    return _track(timeline, (("approved", *interval) for interval in standing.booked))


@register.simple_tag
def axis(timeline: Timeline) -> SafeString:
    labels = format_html_join("", '<text x="{}%" y="12">{}</text>', timeline.ticks)
    return format_html('<svg class="time-axis" aria-hidden="true">{}</svg>', labels)


def _stacked(hours: dict[str, float], whole: float) -> list[tuple[str, float, float, float]]:
    """Each use, where it begins and its size in percent of the whole, and its hours."""
    parts, reached = [], 0.0
    for use in queries.USES:
        if spent := hours[use]:
            parts.append((use, round(100 * reached / whole, 2), round(100 * spent / whole, 2), round(spent, 1)))
            reached += spent
    return parts


@register.simple_tag
def hours_strip(hours: dict[str, float]) -> SafeString:
    parts = _stacked(hours, sum(hours.values()))
    return format_html(
        '<svg class="strip" role="img" aria-label="Hours: {}">{}</svg>',
        ", ".join(f"{use} {spent:g}" for use, _, _, spent in parts),
        drawn('<rect class="use-{0}" x="{1}%" width="{2}%" height="100%"><title>{0}: {3} h</title></rect>', *parts),
    )


@register.filter
def busy_share(hours: dict[str, float]) -> str:
    return f"{1 - hours['idle'] / (sum(hours.values()) or 1):.0%}"


@register.simple_tag
def hours_chart(days: list[queries.Day]) -> SafeString:
    """A column for each day, whose full height is 24 hours."""
    slot = 100 / len(days)
    columns = (
        (
            use,
            round(slot * (n + 0.12), 2),
            round(slot * 0.76, 2),
            round(100 - low - size, 2),
            size,
            f"{day.day:%d %b}",
            spent,
        )
        for n, day in enumerate(days)
        for use, low, size, spent in _stacked(day._asdict(), max(24, sum(day[1:])))
    )
    rectangle = (
        '<rect class="use-{0}" x="{1}%" width="{2}%" y="{3}%" height="{4}%"><title>{5}, {0}: {6} h</title></rect>'
    )
    return format_html('<svg aria-hidden="true">{}</svg>', drawn(rectangle, *columns))
