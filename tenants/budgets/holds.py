"""Whose new paid work is refused, and in which words."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.conf import settings

from tenants.budgets import calendar, funding, purses
from tenants.budgets.funding import Purse
from tenants.budgets.models import Grant


def reason(purse: Purse, grants: Mapping[int, Grant], at: int) -> str:
    """Why a payer can pay for no new work, as a clause about it. Empty if it can."""
    in_split = ", and has a share in its split" if purse.plan_at(at).shares else ""
    for share in purse.funding(at):
        if share.grant:
            if (grant := grants[share.grant]).has_run_out and not grant.warn_only:
                return f"its grant “{grant}” has nothing left{in_split}"
        elif not share.account and (why := _lapsed(purse, grants, at)):
            return why + in_split
    return ""


def _lapsed(purse: Purse, grants: Mapping[int, Grant], at: int) -> str:
    named = {grant for grant, _ in purse.plan_at(at).shares}
    funds = [fund for fund in purse.funds if not fund.covers(at) and (fund.id in named or not named)]
    if not funds:
        return "a grant that it relied on was closed"
    # The one that ended last; failing that, one that is yet to start.
    grant = grants[max(funds, key=lambda fund: (fund.ends <= at, fund.ends)).id]
    if grant.warn_only:
        return ""
    if at < grant.pays_from and not grant.closed_at:
        return f"its grant “{grant}” does not start until {calendar.written(grant.starts_on)}"
    return f"its grant “{grant}” " + ("is closed" if grant.closed_at else f"ended on {calendar.written(grant.ends_on)}")


def in_words(tenant: str, payer_above: str | None, why: str) -> str:
    who = f"{payer_above}, which pays for {tenant}," if payer_above else tenant
    return (
        f"{who} cannot pay for new work: {why}. "
        f"What is running goes on, and pods that ask only for nodes that {tenant} holds are admitted."
    )


def of_all(tenants: Mapping[int, tuple[Sequence[int], str]], now: datetime) -> tuple[dict[int, str], list[datetime]]:
    """From each tenant's lineage and name: the refusal of each that is held, and when the clock may change that."""
    # Naming many tenants would cost more than reading every grant.
    at, (held, grants) = calendar.second(now), purses.load(list(tenants) if len(tenants) < 500 else None)
    reasons = {pk: why for pk, purse in held.items() if purse.pays_at(at) and (why := reason(purse, grants, at))}
    refusals = {}
    for pk, (lineage, name) in tenants.items() if reasons else ():
        payer = funding.payer(held, lineage, at)
        if payer is not None and payer in reasons:
            words = in_words(name, None if payer == pk else tenants[payer][1], reasons[payer])
            refusals[pk] = f"{words}\nSee {settings.TENURE_URL}/tenants/{pk}/budget/"
    coming = [change for purse in held.values() for change in purse.changes() if at < change < calendar.FOREVER]
    return refusals, [calendar.moment(min(coming))] if coming else []
