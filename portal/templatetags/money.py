"""How pages write money, hours and the state of a grant or a month."""

from datetime import datetime
from decimal import Decimal

from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

from portal.templatetags.components import badge
from tenants.budgets import calendar, prices
from tenants.budgets.alerts import PERCENTS
from tenants.budgets.models import Grant
from tenants.budgets.money import price_text

register = template.Library()
register.filter("price", price_text)
register.filter("unit", prices.unit)
register.filter("month_id", calendar.month_id)

_TONES = {"active": "good", "exhausted": "bad", "ended": "warn", "review": "warn", "closing": "warn", "open": "accent"}


@register.filter
def figure(amount: Decimal | None) -> str:
    return "–" if amount is None else f"{amount + 0:,.2f}".replace("-", "−")


@register.filter
def money(amount: Decimal) -> str:
    return f"{figure(amount)} {settings.TENURE_CURRENCY}"


@register.filter
def negated(amount: Decimal) -> Decimal:
    return -amount


@register.filter
def hours(number: float) -> str:
    return f"{number:,.2f}" if abs(number) >= 0.1 else f"{number:.4f}"


@register.filter
def billing_time(at: datetime) -> str:
    local = at.astimezone(calendar.zone())
    return f"{local.day} {local:%b %Y, %H:%M:%S %Z}"


@register.simple_tag
def currency() -> str:
    return settings.TENURE_CURRENCY


@register.simple_tag
def state_badge(state: str) -> SafeString:
    return badge("In review" if state == "review" else state.capitalize(), _TONES.get(state, "plain"))


@register.simple_tag
def grant_bar(grant: Grant) -> SafeString:
    used = grant.percent_used
    return format_html(
        '<svg class="bar bar-{}" role="img" aria-label="{}% used"><rect class="bar-track" width="100%" height="8" '
        'rx="4"/><rect class="bar-used" width="{}%" height="8" rx="4"/></svg>',
        "full" if used >= 100 else "near" if used >= PERCENTS[1] else "room",
        used,
        min(used, 100),
    )
