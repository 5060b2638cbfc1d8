"""The shared pieces of pages. Those that a table repeats in every row are built here, which is faster."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from portal.templatetags.wording import amount
from portal.web.topics import added
from tenants.quota.queries import Standing

register = template.Library()

NEARLY_FULL = 0.85
_TONES = {
    "good": ("ready", "approved", "enforcing"),
    "warn": ("pending", "open", "unproved", "deleting", "observe"),
    "bad": ("failed", "denied", "off"),
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states}


def drawn(shape: str, *rows: Iterable[object]) -> SafeString:
    """The shape, once for each row. Nothing is escaped: give it numbers and fixed words, never users' text."""
    return SafeString("".join(shape.format(*row) for row in rows))


@register.simple_tag
@cache
def icon(name: str) -> str:
    return lucide(name, size=16, aria_hidden="true", **{"class": "icon"})


@register.simple_tag
def badge(text: str, tone: str = "") -> SafeString:
    """`tone` is good, warn, bad or accent. A state such as `Ready` has its own."""
    return format_html('<span class="tag tag-{}">{}</span>', tone or _TONE_OF.get(text.lower(), "plain"), text)


@register.simple_tag
def bar(
    key: str, used: int | None, limit: int | None, guarantee: int | None = 0, left: int | None = None
) -> SafeString:
    """The track is the limit, the fill is the use, and the line beneath is the guarantee."""
    scale = max(limit or 0, used or 0, guarantee or 0) or 1
    if limit is None:
        tone = "unbounded"
    elif used and (used >= limit or left == 0):
        tone = "full"
    else:
        tone = "near" if (used or 0) > limit * NEARLY_FULL else "room"
    return drawn(
        '<svg class="bar bar-{}" role="img" aria-label="Used {}, guaranteed {}, limit {}">'
        '<rect class="bar-track" width="100%" height="8" rx="4"/><rect class="bar-used" width="{}%" height="8" rx="4"/>'
        '<rect class="bar-guarantee" y="10" width="{}%" height="3" rx="1.5"/></svg>',
        (
            tone,
            "unknown" if used is None else amount(used, key),
            amount(guarantee or 0, key),
            "none" if limit is None else amount(limit, key),
            round(100 * (used or 0) / scale, 1),
            round(100 * (guarantee or 0) / scale, 1),
        ),
    )


@register.simple_tag
def quota_bar(standing: Standing) -> SafeString:
    return bar(standing.key, standing.used, standing.effective_limit, standing.effective_guarantee, standing.available)


@register.simple_tag
def share(part: int, whole: int | None) -> SafeString:
    """A bar beside a figure that says the same."""
    return format_html(
        '<svg class="bar" aria-hidden="true"><rect class="bar-used" y="2" width="{}%" height="8" rx="4"/></svg>',
        round(100 * part / max(part, whole or 1), 1),
    )


@register.simple_tag(takes_context=True)
def panels(context: Any, page: str, subject: Any = None) -> SafeString:
    """Places for what other topics add to this page."""
    query = {"cluster": cluster.name} if (cluster := context.get("cluster")) else None
    return format_html_join(
        "",
        '<div class="loading" hx-get="{}" hx-trigger="load" hx-swap="outerHTML"></div>',
        (
            [reverse(panel.route, args=[subject.pk] if subject else [], query=query)]
            for panel in added("panels")
            if panel.page == page and panel.when(context["actor"], subject)
        ),
    )


@register.simple_tag
def rails(depth: int) -> SafeString:
    return SafeString('<span class="rail"></span>' * depth)


@register.simple_block_tag
def empty_state(content: str, symbol: str, heading: str) -> SafeString:
    return format_html(
        '<div class="empty"><span class="empty-icon">{}</span><p class="empty-heading">{}</p><div>{}</div></div>',
        icon(symbol),
        heading,
        content,
    )


@register.simple_block_tag
def notice(content: str, tone: str = "accent") -> SafeString:
    symbol = {"good": "circle-check", "warn": "triangle-alert", "bad": "circle-alert"}.get(tone, "info")
    return format_html('<div class="notice notice-{}">{}<div>{}</div></div>', tone, icon(symbol), content)


@register.simple_block_tag
def table(content: str, label: str, kind: str = "") -> SafeString:
    """A table that scrolls by itself, by keyboard too, if the page is too narrow for it."""
    return format_html(
        '<div class="rows" role="group" aria-label="{}" tabindex="0"><table class="{}">{}</table></div>',
        label,
        kind,
        content,
    )


@register.simple_block_tag
def command(content: str) -> SafeString:
    return format_html(
        '<div class="command"><pre>{}</pre><button type="button" class="btn btn-quiet" data-copy>{}'
        '<span class="visually-hidden" aria-live="polite">Copy</span></button></div>',
        content,
        icon("copy"),
    )


@register.simple_block_tag(takes_context=True)
def post_button(context: Any, content: str, url: str, kind: str = "btn btn-secondary") -> SafeString:
    """For an act that needs no input and destroys nothing."""
    return format_html(
        '<form method="post" action="{}"><input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<button class="{}">{}</button></form>',
        url,
        context["csrf_token"],
        kind,
        content,
    )
