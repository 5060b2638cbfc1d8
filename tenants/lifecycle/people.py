"""A person's arrival and departure."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from tenants.clusters import adapter, labels
from tenants.clusters.actions import note_departure
from tenants.clusters.adapter import ClusterError
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.lifecycle.tenants import create_tenant
from tenants.namespaces import manifests
from tenants.namespaces.models import Namespace
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Actor, Right, require, require_operator
from tenants.org.actions import roles, tree
from tenants.org.errors import Forbidden, NotFound, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Membership, Role, Tenant, Token, User, random_key
from tenants.org.pushes import needs_push
from tenants.quota import requests
from tenants.quota.models import QuotaRequest, RequestState


def check_may_sign_in(user: User) -> None:
    if not user.is_active:
        raise Forbidden(f"{user.email} was offboarded. An operator can let you back in.")


@transaction.atomic
def signed_in(user: User, groups: Collection[str] | None = None) -> None:
    """Call at every sign-in. `groups` are the provider's claims; None, as for a local account, leaves roles alone."""
    lock_tree(user)
    check_may_sign_in(user)
    if groups is not None:
        roles.follow_groups(user, groups)
    if not Tenant.objects.filter(personal_for=user).exists():
        give_personal_tenant(user)


def give_personal_tenant(user: User, name: str = "") -> Tenant | None:
    """For someone who has none yet, unless personal tenants are off. The caller holds the lock."""
    parent = org.installation().personal_parent
    if parent is None or len(parent.lineage) >= tree.MAX_DEPTH:
        return None
    name = (name or user.email)[:100]
    if tree.name_is_taken(parent.pk, name):
        name = f"{name[:80]} ({user.key})"
    tenant = create_tenant(actor=SYSTEM, parent=parent, name=name)
    tenant.personal_for = user
    tenant.save(update_fields=["personal_for"])
    roles.give(SYSTEM, Membership(user=user, tenant=tenant, role=Role.ADMIN))
    return tenant


class OutsideBinding(NamedTuple):
    """Access that someone gave the person by hand. Tenure lists it and leaves it."""

    cluster: str
    namespace: str  # empty for a ClusterRoleBinding
    name: str
    role: str


@dataclass
class Departure:
    """What offboarding takes away, and what it leaves for someone to look at."""

    memberships: list[Membership]
    tokens: list[Token]
    requests: list[QuotaRequest]
    left_without_admin: list[Tenant]
    personal_tenant: Tenant | None  # kept, with its namespaces
    outside_bindings: list[OutsideBinding] = field(default_factory=list)
    unchecked_clusters: dict[str, str] = field(default_factory=dict)  # by name, why


def _plan(actor: Actor, user: User, under: Tenant | None) -> Departure:
    if under is None:
        require_operator(actor)
        roles.check_an_operator_remains(user)
    else:
        require(actor, Right.MANAGE, under)
        if not org.people(actor).filter(pk=user.pk).exists():
            raise NotFound("There is no such person.")
    path = under.path if under else "/"
    memberships = list(
        user.memberships.filter(tenant__path__startswith=path).select_related("user", "tenant", "namespace", "mapping")
    )
    if under:
        for membership in memberships:
            roles.check_is_given_by_hand(membership)
    led = {m.tenant for m in memberships if m.role == Role.ADMIN}
    admins = org.holders(Right.MANAGE, [tenant.pk for tenant in led])
    asked = QuotaRequest.objects.filter(requester=user, state=RequestState.OPEN, tenant__path__startswith=path)
    return Departure(
        memberships=memberships,
        tokens=[] if under else list(user.tokens.select_related("subtree")),
        requests=list(asked.select_related("tenant", "cluster", "requester")),
        left_without_admin=sorted((t for t in led if admins[t.pk] == [user]), key=lambda tenant: tenant.name),
        personal_tenant=Tenant.objects.filter(personal_for=user, path__startswith=path).first(),
    )


def _is_them(subject: Object, user: User) -> bool:
    name, account = subject["name"].lower(), manifests.account_name(user.key)
    if subject["kind"] == "ServiceAccount":
        return (subject.get("namespace"), name) == (labels.PEOPLE_NAMESPACE, account)
    # Authenticators put prefixes such as `oidc:` or `issuer#` before an address.
    return subject["kind"] == "User" and name.replace("#", ":").rpartition(":")[2] in (user.email, account)


def _outside_bindings(cluster: Cluster, user: User) -> list[OutsideBinding] | ClusterError:
    api = api_of(cluster)
    try:
        return [
            OutsideBinding(
                cluster.name, b["metadata"].get("namespace", ""), b["metadata"]["name"], b["roleRef"]["name"]
            )
            for kind in (adapter.CLUSTER_ROLE_BINDING, adapter.ROLE_BINDING)
            for b in api.all(kind, labelSelector=f"!{labels.MANAGED}")
            if any(_is_them(subject, user) for subject in b.get("subjects") or ())
        ]
    except ClusterError as error:
        return error


def _look_in_clusters(departure: Departure, user: User, under: Tenant | None) -> Departure:
    clusters: QuerySet[Cluster] = Cluster.objects.order_by("name")
    if under:
        theirs = set(Namespace.objects.filter(tenant__path__startswith=under.path).values_list("cluster__name", "name"))
        clusters = clusters.filter(name__in={cluster for cluster, _ in theirs})
    with ThreadPoolExecutor(32) as pool:
        for cluster, found in zip(clusters, pool.map(lambda c: _outside_bindings(c, user), clusters), strict=True):
            if isinstance(found, ClusterError):
                departure.unchecked_clusters[cluster.name] = str(found)
            else:
                departure.outside_bindings += [b for b in found if not under or (b.cluster, b.namespace) in theirs]
    return departure


def preview_offboarding(*, actor: Actor, user: User, under: Tenant | None = None) -> Departure:
    return _look_in_clusters(_plan(actor, user, under), user, under)


def offboard(*, actor: Actor, user: User, under: Tenant | None = None) -> Departure:
    """An operator ends all of a person's access. With `under`, an admin ends their roles in that subtree.

    No namespace or data is deleted.
    """
    with transaction.atomic():
        lock_tree(user, under)
        departure = _plan(actor, user, under)
        for membership in departure.memberships:
            roles.take(actor, Membership.objects.get(pk=membership.pk))
        for request in departure.requests:
            requests.close(actor, request, RequestState.WITHDRAWN, "Its requester has left.")
        if under is None:
            user.tokens.all().delete()
            user.is_active = user.is_operator = False
            user.set_unusable_password()
            user.save()
            note_departure()
            needs_push()
        audit.record(actor, "person.offboarded", under, user.email)
    return _look_in_clusters(departure, user, under)


@transaction.atomic
def reinstate(*, actor: Actor, user: User) -> User:
    """Let someone who was offboarded sign in again, with no roles and a new identity in the clusters."""
    require_operator(actor)
    lock_tree(user)
    if user.is_active:
        raise RuleBroken(f"{user.email} has not been offboarded.")
    user.is_active, user.key = True, random_key()
    user.save()
    if personal := Tenant.objects.filter(personal_for=user).first():
        roles.give(actor, Membership(user=user, tenant=personal, role=Role.ADMIN))
    audit.record(actor, "person.reinstated", None, user.email)
    return user
