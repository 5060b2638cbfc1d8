"""Connecting GitLab, changing a connection, and deciding about what is held."""

import re
import secrets
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.clusters.encryption import seal
from tenants.clusters.models import Cluster
from tenants.namespaces import actions as namespaces
from tenants.org import audit
from tenants.org.access import Actor, Right, require, require_from_above, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.pushes import wake
from tenants.sources.gitlab import members
from tenants.sources.gitlab.client import GitLab, GitLabFailed, Row
from tenants.sources.models import LEVELS, Connection, Kind, Link, PersonalProjects

# Plain HTTP would show the token to the network, so it is for this machine only.
_URL = re.compile(
    r"(https://[a-z0-9]([a-z0-9.-]*[a-z0-9])?|http://(127\.0\.0\.1|localhost))(:\d{1,5})?(/[\w.-]+)*", re.A
)
_BOUNDS = {"minutes_between_syncs": (1, 10_080), "rate_limit": (0, 1_000_000)}
SETTINGS = ("cluster", "roles", "personal_projects", "enabled", *_BOUNDS)


def _clean_url(text: str) -> str:
    url = text.strip().rstrip("/").removesuffix("/api/v4")
    if len(url) > 200 or not _URL.fullmatch(url):
        raise BadInput("Give GitLab's address in lower case, such as https://gitlab.example.edu.", field="url")
    return url


def _find_group(url: str, token: str, group: str | int) -> Row:
    if not re.fullmatch(r"[!-~]{1,1000}", token):
        raise BadInput("Give the token on one line, with no spaces.", field="token")
    if not re.fullmatch(r"\.?\w[\w./-]{0,2000}", path := str(group).strip().removeprefix(url).strip("/"), re.A):
        raise BadInput("Give the group's full path, such as science/physics, or its id.", field="group")
    try:
        with closing(GitLab(url, token)) as gitlab:
            found = gitlab.one(f"/groups/{quote(path, safe='')}", with_projects="false")
    except GitLabFailed as error:
        if error.http_status in (401, 403):
            raise BadInput(error.message, field="token") from error
        raise
    if not (isinstance(found, dict) and isinstance(found.get("id"), int) and found.get("full_path")):
        raise BadInput(f"{url} has no group {path} that this token can see.", field="group")
    return found


def _clean_roles(given: Any) -> dict[str, str | None]:
    if not isinstance(given, Mapping) or not given.keys() <= LEVELS.keys():
        raise BadInput(f"Give roles by access level: {', '.join(LEVELS)}.", field="roles")
    if any(role and role not in members.GIVABLE for role in given.values()):
        raise BadInput(f"A level gives {', '.join(members.GIVABLE)} or nothing.", field="roles")
    return {level: role or None for level, role in given.items()}


def _configure(connection: Connection, choices: dict[str, Any]) -> None:
    for name, value in choices.items():
        if name not in SETTINGS:
            raise TypeError(f"{name} is not a setting of a connection")
        if name in _BOUNDS and not _BOUNDS[name][0] <= value <= _BOUNDS[name][1]:
            raise BadInput("Give a number from {} to {}.".format(*_BOUNDS[name]), field=name)
        setattr(connection, name, connection.roles | _clean_roles(value) if name == "roles" else value)
    if connection.personal_projects not in PersonalProjects.values:
        raise BadInput(f"Choose one of {', '.join(PersonalProjects.values)}.", field="personal_projects")
    if connection.url == "https://gitlab.com" and connection.personal_projects != PersonalProjects.OFF:
        raise BadInput("Turn this off: it would list every public project of gitlab.com.", field="personal_projects")


def _described(connection: Connection) -> dict[str, Any]:
    return {name: getattr(connection, name) for name in SETTINGS} | {"cluster": str(connection.cluster or "")}


def _read_soon(connection: Connection) -> None:
    connection.due_at = timezone.now()
    connection.save()
    transaction.on_commit(lambda: wake("tenure.gitlab_sync", connection.pk))


def _new_secret(connection: Connection) -> str:
    secret = secrets.token_urlsafe(32)
    connection.sealed_hook_secret = seal(secret)
    return secret


def connect(
    *, actor: Actor, url: str, token: str, group: str, tenant: Tenant, cluster: Cluster, **choices: Any
) -> tuple[Connection, str]:
    """Gives the hook's secret too, this once. Unless it is `enabled`, a preview follows and nothing changes."""
    require_operator(actor)
    connection = Connection(url=_clean_url(url), tenant=tenant, cluster=cluster, sealed_token=seal(token.strip()))
    _configure(connection, choices)
    found = _find_group(connection.url, token.strip(), group)
    connection.group_id, connection.group_path = found["id"], found["full_path"]
    with transaction.atomic():
        lock_tree(tenant, cluster)
        _check_is_apart(connection)
        own = {"url": connection.url, "kind": Kind.GROUP, "gitlab_id": connection.group_id}
        Link.objects.filter(**own).exclude(tenant=tenant).delete()
        Link.objects.filter(tenant=tenant).exclude(**own).delete()
        secret = _new_secret(connection)
        _read_soon(connection)
        if Link.objects.filter(**own).exists():  # it is being reconnected, and a sync must ask after what it left
            below = Q(tenant__path__startswith=tenant.path) | Q(namespace__tenant__path__startswith=tenant.path)
            Link.objects.filter(below, url=connection.url, connection=None).update(connection=connection)
        audit.record(actor, "gitlab.connected", tenant, f"{connection.url}/{connection}", new=_described(connection))
    return connection, secret


def _check_is_apart(new: Connection) -> None:
    for other in Connection.objects.select_related("tenant"):
        if new.tenant.path.startswith(other.tenant.path) or other.tenant.path.startswith(new.tenant.path):
            raise RuleBroken(f"{other.tenant} follows {other} already, and connections cannot nest.", field="tenant")
        ours, theirs = f"{new.group_path}/", f"{other.group_path}/"
        overlap = other.group_id == new.group_id or ours.startswith(theirs) or theirs.startswith(ours)
        if other.url == new.url and overlap:
            raise RuleBroken(f"{other} is connected already, and connections cannot nest.", field="group")


def change_connection(*, actor: Actor, connection: Connection, token: str = "", **choices: Any) -> Connection:
    """A full sync follows, or a preview if it is not enabled. The address cannot change: the token would go there."""
    require_operator(actor)
    if token := token.strip():
        _find_group(connection.url, token, connection.group_id)
    with transaction.atomic():
        lock_tree(connection)
        old = _described(connection)
        _configure(connection, choices)
        if token:
            connection.sealed_token = seal(token)
        _read_soon(connection)
        new = _described(connection) | {"token_replaced": bool(token)}
        audit.record(actor, "gitlab.changed", connection.tenant, connection, old=old, new=new)
    return connection


@transaction.atomic
def sync_now(*, actor: Actor, connection: Connection) -> Connection:
    require_operator(actor)
    lock_tree(connection)
    _read_soon(connection)
    audit.record(actor, "gitlab.sync_asked", connection.tenant, connection)
    return connection


@transaction.atomic
def replace_hook_secret(*, actor: Actor, connection: Connection) -> str:
    require_operator(actor)
    lock_tree(connection)
    secret = _new_secret(connection)
    connection.save(update_fields=["sealed_hook_secret"])
    audit.record(actor, "gitlab.hook_secret_replaced", connection.tenant, connection)
    return secret


@transaction.atomic
def disconnect(*, actor: Actor, connection: Connection, keep_roles: bool = False) -> None:
    """Tenants and namespaces stay. The roles that GitLab gave are taken, or become like those given by hand."""
    require_operator(actor)
    lock_tree(connection)
    for link in connection.links.filter(origins__gitlab_user_id__isnull=False).distinct():
        if keep_roles:
            link.origins.exclude(gitlab_user_id=None).delete()
        else:
            members.take_all(actor, link)
    audit.record(actor, "gitlab.disconnected", connection.tenant, connection, new={"keep_roles": keep_roles})
    connection.links.update(reread=False)
    connection.delete()


@transaction.atomic
def keep(*, actor: Actor, link: Link) -> None:
    """Make something that is held an ordinary tenant or namespace, open to the roles that apply where it is."""
    lock_tree(link)
    home = link.home
    require(actor, Right.MANAGE, home)
    if home.personal_for_id:  # or someone who was blocked could let themselves back in
        require_from_above(actor, Right.MANAGE, home, "Keeping what is held in")
    if not link.held:
        raise RuleBroken(f"{link} is not held: it follows GitLab.")
    audit.record(actor, "gitlab.kept", home, link)
    if link.namespace:
        namespaces.change(link.namespace)
    link.delete()
