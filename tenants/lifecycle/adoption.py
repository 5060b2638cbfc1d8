"""Taking over namespaces that are already in use, enforcing them, and giving them back."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.namespaces import actions as namespaces
from tenants.namespaces import names
from tenants.namespaces.models import GuardRail, Mode, Namespace, State
from tenants.org import audit
from tenants.org.access import Actor, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.pushes import needs_push
from tenants.schedulers import installed

MOST_AT_ONCE = 500


@transaction.atomic
def adopt_namespaces(*, actor: Actor, cluster: Cluster, tenant: Tenant, uids: Collection[str]) -> list[Namespace]:
    """All or none. By UID, so that one which has taken the name of the one that was looked at is not adopted."""
    require_operator(actor)
    lock_tree(cluster, tenant)
    namespaces.check_staying(cluster)
    if not 0 < len(uids) <= MOST_AT_ONCE:
        raise BadInput(f"Choose from 1 to {MOST_AT_ONCE} namespaces.", field="uids")
    seen = {row.uid: row for row in cluster.other_namespaces.filter(uid__in=uids).exclude(uid="")}
    taken = cluster.namespaces.filter(name__in=[row.name for row in seen.values()]).select_related("tenant")
    known = {row.name: row for row in taken}
    adopted, of_schedulers = [], set(installed.homes(cluster))
    for uid in dict.fromkeys(uids):
        if uid not in seen:
            raise RuleBroken(f"{cluster} has no unmanaged namespace with the UID {uid[:40]}. List again.", field="uids")
        if names.is_reserved(cluster, name := seen[uid].name):
            raise RuleBroken(f"{name} is a system or platform namespace, which no tenant can have.", field="uids")
        if name in of_schedulers:
            raise RuleBroken(f"{name} is YuniKorn's. A tenant that had it could then edit every queue.", field="uids")
        if row := known.get(name):
            raise RuleBroken(f"{row.tenant} already has {name} in Tenure. Move or release that.", field="uids")
        row = Namespace.objects.create(
            tenant=tenant,
            cluster=cluster,
            name=name,
            uid=uid,
            mode=Mode.OBSERVE,
            adopted=True,
            # One that Tenure once made has its guard rails, and adopting it must not take them away.
            withheld=[] if seen[uid].was_ours else GuardRail.values,
        )
        audit.record(actor, "namespace.adopted", tenant, namespaces.subject(row), new={"uid": uid})
        adopted.append(row)
    needs_push()
    return adopted


@transaction.atomic
def enforce_namespace(*, actor: Actor, namespace: Namespace, guard_rails: Collection[str] = ()) -> Namespace:
    """Start refusing, and add these guard rails to those that it has."""
    require_operator(actor)
    namespaces.set_mode(actor=actor, namespace=namespace, mode=Mode.ENFORCE)
    chosen = {*namespaces.without(namespace.withheld), *guard_rails}
    return namespaces.set_guard_rails(actor=actor, namespace=namespace, guard_rails=chosen)


def observed_under(tenant: Tenant, cluster: Cluster | None = None) -> list[Namespace]:
    rows = Namespace.objects.filter(tenant__path__startswith=tenant.path, mode=Mode.OBSERVE, release_asked_at=None)
    rows = rows.filter(cluster=cluster) if cluster else rows
    return list(rows.select_related("tenant", "cluster").defer("applied").order_by("name", "pk"))


@transaction.atomic
def enforce_subtree(
    *, actor: Actor, tenant: Tenant, cluster: Cluster | None = None, guard_rails: Collection[str] = ()
) -> list[Namespace]:
    """Every namespace in observe mode at or below the tenant, on one cluster or on all."""
    require_operator(actor)
    lock_tree(tenant)
    namespaces.without(guard_rails)
    rows = observed_under(tenant, cluster)
    return [enforce_namespace(actor=actor, namespace=row, guard_rails=guard_rails) for row in rows]


def releasing() -> dict[str, object]:
    """The changes that mark a namespace for release."""
    return {
        "release_asked_at": timezone.now(),
        "delete_asked_at": None,
        "delete_after": None,
        "state": State.PENDING,
        "detail": "It is being released: Tenure's labels, bindings and objects go, and everything else stays.",
        "failures": 0,
    }


@transaction.atomic
def release_namespace(*, actor: Actor, namespace: Namespace) -> Namespace:
    """Stop managing it, whether it was adopted or made here. It takes an operator, since it ends the quota."""
    require_operator(actor)
    lock_tree(namespace)
    if namespace.release_asked_at:
        return namespace
    if namespace.is_terminating:
        raise RuleBroken(f"It is too late: the cluster is already deleting {namespace}.")
    audit.record(actor, "namespace.release_asked", namespace.tenant, namespaces.subject(namespace))
    return namespaces.change(namespace, **releasing())
