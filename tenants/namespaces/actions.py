"""Making, closing and restoring namespaces. Moving one checks quota, so it is in `lifecycle`."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.namespaces import names
from tenants.namespaces.models import GuardRail, Mode, Namespace, Profile, State
from tenants.namespaces.profiles import queries as profiles
from tenants.org import audit
from tenants.org.access import Actor, Right, require, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import AuditEntry, Tenant
from tenants.org.pushes import needs_push

CLOSED_FOR = timedelta(days=7)


def change(namespace: Namespace, **changes: object) -> Namespace:
    """Store changes and ask for a push, leaving alone the fields that workers write."""
    Namespace.objects.filter(pk=namespace.pk).want_push(**changes)
    namespace.refresh_from_db()
    needs_push()
    return namespace


def subject(namespace: Namespace) -> str:
    return f"{namespace} on {namespace.cluster}"


def _check_mode(mode: str) -> None:
    if mode not in Mode.values:
        raise BadInput(f"The mode is {' or '.join(Mode.values)}.", field="mode")


def check_staying(cluster: Cluster) -> None:
    if cluster.leaving:
        raise RuleBroken(f"{cluster} is being detached, and takes no more namespaces.", field="cluster")


def check_kept(namespace: Namespace) -> None:
    if namespace.release_asked_at:
        raise RuleBroken(f"{namespace} is being released: it is no longer Tenure's to change.")


def without(chosen: Collection[str]) -> list[str]:
    """The guard rails that are not among these."""
    if not set(chosen) <= set(GuardRail.values):
        raise BadInput(f"The guard rails are {', '.join(GuardRail.values)}.", field="guard_rails")
    return [rail for rail in GuardRail.values if rail not in chosen]


class Making:
    """New namespaces on one cluster, checked one by one and stored together. The caller holds the lock."""

    def __init__(self, actor: Actor, cluster: Cluster, all_names: Collection[str]) -> None:
        self.actor, self.cluster = actor, cluster
        self._taken, self._defaults = names.taken(cluster, all_names), profiles.defaults_on(cluster)
        self._made: list[Namespace] = []

    def add(self, tenant: Tenant, name: str, mode: str, profile: Profile | None = None) -> Namespace:
        """With no profile it gets the one that is the default nearest above it, if any is."""
        require(self.actor, Right.MANAGE, tenant)
        _check_mode(mode)
        if mode == Mode.OBSERVE:
            require_operator(self.actor)  # it would lift the tenant's quota
        check_staying(self.cluster)
        names.check(self.cluster, name, tenant.slug, self._taken)
        if profile:
            profiles.check_offered(profile, tenant, self.cluster)
        profile = profile or next((self._defaults[pk] for pk in reversed(tenant.lineage) if pk in self._defaults), None)
        self._taken.add(name)
        self._made.append(Namespace(tenant=tenant, cluster=self.cluster, name=name, mode=mode, profile=profile))
        return self._made[-1]

    def store(self) -> None:
        def entry(row: Namespace) -> AuditEntry:
            new = {"mode": row.mode} | ({"profile": row.profile.name} if row.profile else {})
            return audit.entry(self.actor, "namespace.created", row.tenant, subject(row), new=new)

        Namespace.objects.bulk_create(self._made, batch_size=1000)
        AuditEntry.objects.bulk_create(map(entry, self._made), batch_size=1000)
        tenant, *others = {row.tenant for row in self._made}
        needs_push(only=None if others else tenant)


@transaction.atomic
def create_namespace(
    *,
    actor: Actor,
    tenant: Tenant,
    cluster: Cluster,
    name: str,
    mode: str = Mode.ENFORCE,
    profile: Profile | None = None,
) -> Namespace:
    lock_tree(tenant, cluster)
    making = Making(actor, cluster, [name])
    namespace = making.add(tenant, name, mode, profile)
    making.store()
    return namespace


@transaction.atomic
def set_mode(*, actor: Actor, namespace: Namespace, mode: str) -> Namespace:
    lock_tree(namespace)
    require(actor, Right.MANAGE, namespace.tenant)
    _check_mode(mode)
    if mode == namespace.mode:
        return namespace
    require_operator(actor)
    check_kept(namespace)
    audit.record(actor, "namespace.mode_set", namespace.tenant, subject(namespace), old=namespace.mode, new=mode)
    return change(namespace, mode=mode)


@transaction.atomic
def set_profile(*, actor: Actor, namespace: Namespace, profile: Profile | None) -> Namespace:
    """None is the standard. Running pods stay; the old profile's objects and bindings go."""
    lock_tree(namespace, profile)
    require(actor, Right.MANAGE, namespace.tenant)
    check_kept(namespace)
    if profile:
        profiles.check_offered(profile, namespace.tenant, namespace.cluster)
    if profile == namespace.profile:
        return namespace
    old, new = (each and each.name for each in (namespace.profile, profile))
    audit.record(actor, "namespace.profile_set", namespace.tenant, subject(namespace), old=old, new=new)
    return change(namespace, profile=profile)


@transaction.atomic
def set_guard_rails(*, actor: Actor, namespace: Namespace, guard_rails: Collection[str]) -> Namespace:
    """Choose all those that an adopted namespace is to have."""
    require_operator(actor)
    lock_tree(namespace)
    check_kept(namespace)
    if (withheld := without(guard_rails)) == namespace.withheld:
        return namespace
    if not namespace.adopted:
        raise RuleBroken(f"{namespace} was not adopted, so its profile decides its guard rails.", field="guard_rails")
    old, new = without(namespace.withheld), without(withheld)
    audit.record(actor, "namespace.guard_rails_set", namespace.tenant, subject(namespace), old=old, new=new)
    return change(namespace, withheld=withheld)


@transaction.atomic
def delete_namespace(*, actor: Actor, namespace: Namespace, now: bool = False) -> Namespace:
    """Record the intent. If it holds volume claims it is first closed for a week, which `now` cuts short."""
    lock_tree(namespace)
    require(actor, Right.MANAGE, namespace.tenant)
    check_kept(namespace)
    if now:
        require_operator(actor)
    elif namespace.delete_asked_at:
        return namespace
    moment = timezone.now()
    audit.record(actor, "namespace.delete_asked", namespace.tenant, subject(namespace), new={"at_once": now})
    return change(
        namespace,
        state=State.DELETING,
        detail="",
        delete_asked_at=namespace.delete_asked_at or moment,
        delete_after=moment if now else None,
    )


@transaction.atomic
def restore_namespace(*, actor: Actor, namespace: Namespace) -> Namespace:
    lock_tree(namespace)
    require(actor, Right.MANAGE, namespace.tenant)
    if not namespace.delete_asked_at:
        raise RuleBroken(f"{namespace} is not being deleted.")
    if namespace.is_terminating:
        raise RuleBroken(f"It is too late: the cluster is already deleting {namespace}.")
    audit.record(actor, "namespace.restored", namespace.tenant, subject(namespace))
    return change(namespace, state=State.PENDING, detail="", delete_asked_at=None, delete_after=None)


@transaction.atomic
def retry_namespace(*, actor: Actor, namespace: Namespace) -> Namespace:
    """Check it against the cluster now, without waiting out the delay that failures earn."""
    lock_tree(namespace)
    require(actor, Right.MANAGE, namespace.tenant)
    audit.record(actor, "namespace.retried", namespace.tenant, subject(namespace))
    return change(namespace, failures=0, suspect=True)
