"""Deleting a namespace whose deletion someone asked for: the only place that ever does."""

from django.db import transaction
from django.utils import timezone

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kubernetes, Unreachable
from tenants.clusters.labels import Object
from tenants.namespaces.actions import CLOSED_FOR, subject
from tenants.namespaces.models import Namespace, Namespaces
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Right
from tenants.org.locks import lock_tree
from tenants.org.notifications import notify
from tenants.org.pushes import needs_push
from tenants.sync.reconcile import Outcome
from tenants.sync.turns import retry_time


def blockers(terminating: Object) -> str:
    conditions = terminating.get("status", {}).get("conditions", ())
    return " ".join(f"{condition['message']}." for condition in conditions if condition["status"] == "True")


def carry_on(api: Kubernetes, row: Namespace, outcome: Outcome) -> None:
    """Take the next step. Its access is already gone, and `outcome` has checked that it is ours."""
    # Every write is conditional on this, so a restore that came meanwhile wins.
    unchanged = Namespace.objects.filter(pk=row.pk, wanted=row.wanted)
    again = {"failures": row.failures + 1, "retry_at": retry_time(row.failures, 30)}
    try:
        if outcome.terminating:
            unchanged.update(is_terminating=True, detail=blockers(outcome.terminating), **again)
        elif outcome.error and not outcome.uid:
            unchanged.update(detail=outcome.error, **again)
        elif not outcome.uid:
            _forget(row, unchanged)
        elif row.delete_after is None and api.all(adapter.CLAIM, row.name):
            _close(row, unchanged)
        elif row.delete_after and row.delete_after > timezone.now():
            unchanged.update(retry_at=again["retry_at"] if outcome.error else row.delete_after)
        elif unchanged.update(is_terminating=True, detail="", **again):
            api.delete(adapter.NAMESPACE, row.name, uid=outcome.uid)
    except Unreachable:
        raise
    except ClusterError as error:
        unchanged.update(is_terminating=False, detail=str(error), **again)


@transaction.atomic
def _close(row: Namespace, unchanged: Namespaces) -> None:
    lock_tree()
    until = timezone.now() + CLOSED_FOR
    detail = (
        f"It holds volume claims, so it is closed until {timezone.localtime(until):%d %B %Y, %H:%M %Z}. "
        "Until then it can be restored."
    )
    if unchanged.update(delete_after=until, retry_at=until, detail=detail):
        audit.record(SYSTEM, "namespace.closed", row.tenant, subject(row), new={"until": until})
        admins = org.holders(Right.MANAGE, [row.tenant_id])[row.tenant_id]
        event = f"namespace:{row.pk}:closed:{until.timestamp()}"
        notify(admins, event, f"The namespace {row} is being deleted", body=detail, link=f"/namespaces/{row.pk}/")


@transaction.atomic
def _forget(row: Namespace, unchanged: Namespaces) -> None:
    lock_tree()
    if unchanged.delete()[0]:
        audit.record(SYSTEM, "namespace.deleted", row.tenant, subject(row))
        needs_push()
