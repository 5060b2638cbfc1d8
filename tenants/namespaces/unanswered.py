"""The refusals that somebody may still have to act on."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from tenants.namespaces.models import Refusal
from tenants.quota.models import QuotaRequest, RequestState


def unanswered(refusals: QuerySet[Refusal]) -> QuerySet[Refusal]:
    """Leave out those after which the refused tenant, or the level that was full, had a request approved."""
    approved_since = QuotaRequest.objects.filter(
        Q(tenant=OuterRef("level")) | Q(tenant=OuterRef("namespace__tenant")),
        cluster=OuterRef("namespace__cluster"),
        state=RequestState.APPROVED,
        decided_at__gt=OuterRef("at"),
    )
    return refusals.filter(~Exists(approved_since))
