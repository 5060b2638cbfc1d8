"""Deploy credentials: a kubeconfig for a project's CI that opens the project's namespace and nothing else."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from tenants.clusters.actions import note_departure
from tenants.namespaces import kubeconfig
from tenants.namespaces import queries as namespaces
from tenants.namespaces.manifests import Person
from tenants.namespaces.models import Namespace
from tenants.org import audit
from tenants.org.access import SYSTEM, Actor, require_whole_person, require_writable
from tenants.org.actions import roles
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Membership, Role, User, random_key
from tenants.org.notifications import notify
from tenants.org.pushes import needs_push
from tenants.sources.models import DeployCredential, Link, Origin

USUAL_DAYS, MOST_DAYS = 90, 365
MOST_PER_PROJECT = 5


def _deploys(user: User, held: list[tuple[str, Person]]) -> bool:
    by_role = any(role in (Role.MEMBER, Role.ADMIN) and person.key == user.key for role, person in held)
    return user.is_active and (user.is_operator or by_role)


def may_deploy(actor: Actor, namespace: Namespace) -> bool:
    return _deploys(actor.person, namespaces.roles_in([namespace], timezone.now())[namespace.pk])


def require_deployer(actor: Actor, namespace: Namespace) -> None:
    if not namespaces.namespaces(actor).filter(pk=namespace.pk).exists():
        raise NotFound("There is no such namespace.")
    require_writable(actor)
    if not may_deploy(actor, namespace):
        raise Forbidden(f"Deploy credentials for {namespace} take the role member or admin there.")


def issue(*, actor: Actor, namespace: Namespace, days: int = USUAL_DAYS) -> tuple[DeployCredential, str]:
    """Gives the kubeconfig too, this once."""
    credential = _create(actor, namespace, days)
    try:  # outside the lock, which must not wait for a cluster
        token = kubeconfig.account_token(credential.account, namespace.cluster, timedelta(days=days))
    except Exception:
        with transaction.atomic():
            lock_tree()
            _end(SYSTEM, credential)
        raise
    credential.expires_at = min(credential.expires_at, datetime.fromisoformat(token["expirationTimestamp"]))
    DeployCredential.objects.filter(pk=credential.pk).update(expires_at=credential.expires_at)
    text = kubeconfig.written(namespace.cluster, f"ci@{namespace}", {"token": token["token"]}, [namespace.name])
    return credential, text


@transaction.atomic
def _create(actor: Actor, namespace: Namespace, days: int) -> DeployCredential:
    lock_tree(namespace)
    require_deployer(actor, namespace)
    issuer = require_whole_person(actor)
    if not 1 <= days <= MOST_DAYS:
        raise BadInput(f"A deploy credential lasts 1 to {MOST_DAYS} days.", field="days")
    if not (link := Link.objects.filter(namespace=namespace).first()):
        raise RuleBroken(f"{namespace} does not belong to a GitLab project.")
    if link.held or namespace.delete_asked_at:
        raise RuleBroken(f"{namespace} is closed.")
    if link.credentials.count() >= MOST_PER_PROJECT:
        raise RuleBroken(f"{link} has {MOST_PER_PROJECT} deploy credentials, which is the limit. Revoke one first.")
    key = random_key()
    account = User.objects.create(
        email=f"ci-{key}{roles.MACHINE_DOMAIN}", name=f"CI of {link}"[:200], key=key, password="!"
    )
    role = Membership(user=account, tenant=namespace.tenant, namespace=namespace, role=Role.MEMBER)
    Origin.objects.create(membership=roles.give(SYSTEM, role), link=link)
    audit.record(actor, "deploy_credential.issued", namespace.tenant, namespace, new={"account": account.email})
    expires_at = timezone.now() + timedelta(days=days)
    return DeployCredential.objects.create(account=account, link=link, issuer=issuer, expires_at=expires_at)


@transaction.atomic
def revoke(*, actor: Actor, credential: DeployCredential) -> None:
    lock_tree(credential)
    if not (credential.link and credential.link.namespace):
        raise NotFound("There is no such deploy credential.")
    require_deployer(actor, credential.link.namespace)
    ended = {"account": credential.account.email}
    audit.record(actor, "deploy_credential.revoked", credential.link.home, credential.link.namespace, old=ended)
    _end(actor, credential)


def _end(actor: Actor, credential: DeployCredential) -> None:
    """Its binding goes, and so does its service account, which makes the token worthless."""
    for membership in credential.account.memberships.select_related("user", "tenant", "namespace"):
        roles.take(actor, membership)
    credential.account.delete()
    note_departure()
    needs_push()


def _open_namespace(credential: DeployCredential) -> Namespace | None:
    namespace = credential.link.namespace if credential.link and not credential.link.held else None
    return namespace if namespace and not namespace.delete_asked_at else None


def _lapsed(now: datetime) -> list[DeployCredential]:
    rows = DeployCredential.objects.select_related("account", "issuer", "link__namespace__tenant")
    places = {credential: _open_namespace(credential) for credential in rows.defer("link__namespace__applied")}
    held = namespaces.roles_in(set(filter(None, places.values())), now)
    return [
        credential
        for credential, namespace in places.items()
        # Whoever issued it has seen it, so it must not outlast their own access.
        if not (namespace and credential.expires_at > now and credential.account.is_active)
        or not _deploys(credential.issuer, held[namespace.pk])
    ]


def end_lapsed(now: datetime) -> None:
    if DeployCredential.objects.exists() and _lapsed(now):
        with transaction.atomic():
            lock_tree()
            for credential in _lapsed(now):
                title = f"The deploy credential that you issued for the {credential.account.name} has ended"
                notify([credential.issuer], f"deploy:{credential.account.key}:ended", title, link="/")
                _end(SYSTEM, credential)
