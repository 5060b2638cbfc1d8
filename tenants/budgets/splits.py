"""Sharing a tenant's costs among its grants, from a date, with an account for what they cannot pay."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenants.budgets import journal, money, months, rights
from tenants.budgets.calendar import second
from tenants.budgets.funding import WHOLE
from tenants.budgets.models import Grant, Split
from tenants.org import audit
from tenants.org.access import Actor, Right, require
from tenants.org.errors import BadInput, NotFound, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.names import clean_line
from tenants.org.pushes import needs_push

MOST_SHARES = 20


def of(actor: Actor) -> QuerySet[Split]:
    readable = Tenant.objects.filter(actor.within(Right.READ)).values("pk")
    return Split.objects.filter(holder__in=readable).order_by("-starts_at")


def of_tenant(actor: Actor, tenant: Tenant) -> QuerySet[Split]:
    require(actor, Right.READ, tenant)
    return Split.objects.filter(holder=tenant.pk).order_by("-starts_at")


def _described(split: Split) -> dict[str, object]:
    shares = {str(grant): money.from_cents(weight) for grant, weight in split.shares}
    return {"starts_at": split.starts_at, "percent_by_grant": shares, "fallback": split.fallback}


def _fallback_at(tenant: Tenant, at: datetime) -> str:
    before = Split.objects.filter(holder=tenant.pk, starts_at__lte=at).order_by("starts_at").last()
    return before.fallback if before else ""


def _check_could_pay(grant: Grant, starts_at: datetime) -> None:
    """Otherwise a tenant could refund its grants, by giving past costs to one that had ended or was yet to start."""
    later = Split.objects.filter(holder=grant.holder, starts_at__gt=starts_at).values_list("starts_at", flat=True)
    past_until = second(min([timezone.now(), *later]))
    if second(starts_at) < past_until and not grant.pays_from <= second(starts_at) < past_until <= grant.pays_until:
        raise RuleBroken(
            f"“{grant}” did not run for all the time since then, so some of its share would be paid by nobody. "
            "Set a split for each stretch of time, the latest first.",
            field="starts_at",
        )


@transaction.atomic
def set_split(
    *,
    actor: Actor,
    tenant: Tenant,
    shares: Sequence[tuple[int, object]] = (),
    fallback: str = "",
    starts_at: datetime | None = None,
) -> Split:
    """`shares` pairs grants' ids with percentages. With none, the grants pay one at a time again."""
    lock_tree(tenant)
    require(actor, Right.FINANCE, tenant)
    starts_at = months.clean_start(starts_at or timezone.now())
    fallback = clean_line(fallback, "fallback") if fallback.strip() else ""
    if fallback and fallback != _fallback_at(tenant, starts_at):
        rights.require_new_money(actor, tenant)  # a fallback has no limit
    own = tenant.grants.filter(hardware_only=False, void=False).in_bulk()
    if not own:
        raise RuleBroken(f"{tenant} has no grant for running costs, so it has nothing to split.")
    if len(shares) > MOST_SHARES or len({grant for grant, _ in shares}) < len(shares):
        raise BadInput(f"Name up to {MOST_SHARES} grants, each once.", field="shares")
    weights = []
    for grant, percent in shares:
        if grant not in own:
            raise BadInput(f"{tenant} has no grant for running costs with the id {grant}.", field="shares")
        if own[grant].pays_until <= second(starts_at):
            raise RuleBroken(f"“{own[grant]}” has ended by then.", field="shares")
        if not fallback:
            _check_could_pay(own[grant], starts_at)
        weights.append((grant, money.cents(money.clean_positive(percent, "shares"))))
    total = sum(weight for _, weight in weights)
    if total > WHOLE or (weights and total < WHOLE and not fallback):
        raise BadInput(
            f"The shares add up to {Decimal(total) / 100}%. They must make 100%, or less if a fallback takes the rest.",
            field="shares",
        )
    split, _ = Split.objects.update_or_create(
        holder=tenant.pk, starts_at=starts_at, defaults={"shares": weights, "fallback": fallback}
    )
    audit.record(actor, "split.set", tenant, new=_described(split))
    journal.funding_changed(tenant.pk, second(min(starts_at, timezone.now())))
    return split


@transaction.atomic
def delete_split(*, actor: Actor, split: Split) -> None:
    """Only one that has not started."""
    lock_tree(split)
    if not (tenant := Tenant.objects.filter(actor.within(Right.READ), pk=split.holder).first()):
        raise NotFound("There is no such split.")
    require(actor, Right.FINANCE, tenant)
    if split.starts_at <= timezone.now():
        raise RuleBroken("This split has started, so it stays on record. Add a new one to follow it.")
    audit.record(actor, "split.deleted", tenant, old=_described(split))
    split.delete()
    if _fallback_at(tenant, split.starts_at) not in ("", split.fallback):
        rights.require_new_money(actor, tenant)  # this split was to end a fallback
    needs_push()
