"""Reading grants, pauses and splits into the form that the funding rules take."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q

from tenants.budgets.calendar import second
from tenants.budgets.funding import Fund, Plan, Purse
from tenants.budgets.models import Grant, Pause, Split


def load(tenant_ids: Collection[int] | None = None) -> tuple[dict[int, Purse], dict[int, Grant]]:
    """The purses of these tenants, or of all, and the grants in them by id. One query if there are none, else three."""
    whose = Q() if tenant_ids is None else Q(holder__in=tenant_ids)
    rows = Grant.objects.filter(whose, hardware_only=False, void=False)
    grants = {grant.pk: grant for grant in rows.order_by("first_ends_on", "pk")}
    if not grants:
        return {}, {}
    pauses = defaultdict(list)
    for pause in Pause.objects.filter(grant__in=rows).values_list("grant", "starts", "ends", "is_lapse"):
        pauses[pause[0]].append(pause[1:])
    purses: dict[int, Purse] = defaultdict(Purse)
    for pk, grant in grants.items():
        purses[grant.holder].funds.append(
            Fund(pk, grant.pays_from, grant.pays_until, second(grant.created_at), pauses[pk])
        )
    for split in Split.objects.filter(whose).order_by("starts_at"):
        if split.holder in purses:
            purses[split.holder].plans.append(Plan(second(split.starts_at), split.shares, split.fallback))
    return dict(purses), grants
