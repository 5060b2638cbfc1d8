"""Registering and changing clusters."""

import base64
import binascii
import re
import secrets
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from django.db import transaction
from django.db.models import F

from tenants.clusters.encryption import seal
from tenants.clusters.models import Cluster, Webhooks
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Actor, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.names import DNS_LABEL, DNS_LABEL_HINT, clean_line
from tenants.org.pushes import needs_push

# Long enough for every API server to load the new secret, and for calls made with the old one to end.
SECRET_OVERLAP = timedelta(seconds=15)
SECRET_LIFE = timedelta(days=1)
MOST_PLATFORM_NAMESPACES = 100


def _clean_server(text: str) -> str:
    server = text.strip().rstrip("/")
    try:
        parts = urlsplit(server)
        plain = parts.scheme == "https" and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        plain = False
    if not plain or not re.fullmatch(r"[A-Za-z0-9:/.\[\]_~-]{1,400}", server):
        raise BadInput("Give the API server's address, such as https://k8s.example.edu:6443.", field="server")
    return server


def _clean_ca(text: str) -> str:
    """Certificates alone, from PEM or from a kubeconfig's base64 of it. A key pasted with them is not kept."""
    try:
        pem = text.encode() if "-----BEGIN" in text else base64.b64decode(text)
        return "".join(c.public_bytes(Encoding.PEM).decode() for c in x509.load_pem_x509_certificates(pem))
    except (ValueError, binascii.Error):
        raise BadInput("Give the cluster's CA certificate as PEM, or as base64 of that.", field="ca") from None


def _clean_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,8192}", text.strip()):
        raise BadInput("Give the token on one line, with no spaces.", field="token")
    return text.strip()


def _clean_platform_namespaces(cluster: Cluster, names: list[str]) -> list[str]:
    field = "platform_namespaces"
    if len(names) > MOST_PLATFORM_NAMESPACES:
        raise BadInput(f"List {MOST_PLATFORM_NAMESPACES} at most.", field=field)
    for name in names:
        if not DNS_LABEL.fullmatch(name):
            raise BadInput(f"{name!r} is not a namespace's name. {DNS_LABEL_HINT}", field=field)
    if cluster.pk and (owned := cluster.namespaces.filter(name__in=names, is_foreign=False).first()):
        raise RuleBroken(f"{owned} belongs to a tenant, which could then reach every other tenant.", field=field)
    return sorted(set(names))


def _described(cluster: Cluster) -> dict[str, Any]:
    shown = ("server", "platform_namespaces", "oidc_client_id", "oidc_username_prefix")
    return {field: getattr(cluster, field) for field in shown}


def _configure(
    cluster: Cluster,
    *,
    server: str | None = None,
    ca: str | None = None,
    token: str | None = None,
    platform_namespaces: list[str] | None = None,
    oidc_client_id: str | None = None,
    oidc_username_prefix: str | None = None,
) -> None:
    if server is not None and (server := _clean_server(server)) != cluster.server:
        if token is None:
            # Otherwise the stored token could be read back, by pointing the cluster at a server of one's own.
            raise BadInput("Give the token again when you change the address.", field="token")
        if twin := Cluster.objects.filter(server=server).first():
            raise RuleBroken(f"That server is already registered, as {twin}.", field="server")
        cluster.server = server
    if ca is not None:
        cluster.ca = _clean_ca(ca)
    if token is not None:
        cluster.sealed_token = seal(_clean_token(token))
    if platform_namespaces is not None:
        cluster.platform_namespaces = _clean_platform_namespaces(cluster, platform_namespaces)
    if oidc_client_id is not None:
        cluster.oidc_client_id = oidc_client_id and clean_line(oidc_client_id, "oidc_client_id", 200)
    if oidc_username_prefix is not None:
        cluster.oidc_username_prefix = oidc_username_prefix and clean_line(oidc_username_prefix, "oidc_username_prefix")
    cluster.failures, cluster.retry_at = 0, None
    cluster.save()


@transaction.atomic
def register_cluster(*, actor: Actor, name: str, server: str, ca: str, token: str, **options: Any) -> Cluster:
    """Record a cluster. Workers then prove that it can reach admission, and only then enforce anything."""
    require_operator(actor)
    lock_tree()
    if not DNS_LABEL.fullmatch(name):
        raise BadInput(DNS_LABEL_HINT, field="name")
    if Cluster.objects.filter(name=name).exists():
        raise RuleBroken(f"There is already a cluster called {name}.", field="name")
    cluster = Cluster(name=name, sealed_secret=seal(secrets.token_hex(24)))
    _configure(cluster, server=server, ca=ca, token=token, **options)
    audit.record(actor, "cluster.registered", None, cluster, new=_described(cluster))
    needs_push()
    return cluster


@transaction.atomic
def change_cluster(*, actor: Actor, cluster: Cluster, **changes: Any) -> Cluster:
    """Takes the arguments of `register_cluster`, but for the name. What is left out stays."""
    require_operator(actor)
    lock_tree(cluster)
    old = _described(cluster)
    _configure(cluster, **changes)
    replaced = {field: "replaced" for field in ("ca", "token") if changes.get(field) is not None}
    audit.record(actor, "cluster.changed", None, cluster, old=old, new=_described(cluster) | replaced)
    needs_push(org.root())
    return cluster


@transaction.atomic
def retry_cluster(*, actor: Actor, cluster: Cluster) -> None:
    """Push now, without waiting out the delay that failures earn."""
    require_operator(actor)
    Cluster.objects.filter(pk=cluster.pk).update(failures=0, retry_at=None, proved="")
    cluster.namespaces.exclude(retry_at=None).update(failures=0, retry_at=None)
    audit.record(actor, "cluster.retried", None, cluster)
    needs_push()


def note_departure() -> None:
    """Someone's service account may have to go, in any cluster."""
    Cluster.objects.update(departures=F("departures") + 1)


def roll_secret(cluster: Cluster, exposed_at: datetime | None, now: datetime) -> None:
    """Replace a secret that may have been seen, and forget the old one once the new one is in use.

    An API server that cannot reach a webhook shows its URL, and so the secret, to whoever made the request. Tenure
    cannot see every such fault, so it trusts no secret for longer than `SECRET_LIFE`.
    """
    unchanged = Cluster.objects.filter(pk=cluster.pk, sealed_secret=cluster.sealed_secret)
    in_use_since = cluster.proved_at if cluster.proved_at and cluster.proved_at > cluster.secret_made_at else None
    if cluster.webhooks != Webhooks.ENFORCING or in_use_since is None:
        return
    if now > cluster.secret_made_at + SECRET_LIFE or (exposed_at and exposed_at > cluster.secret_made_at):
        with transaction.atomic():
            fresh = seal(secrets.token_hex(24))
            if unchanged.update(sealed_secret=fresh, sealed_previous_secret=cluster.sealed_secret, secret_made_at=now):
                audit.record(SYSTEM, "cluster.secret_replaced", None, cluster)
                needs_push()
    elif cluster.sealed_previous_secret and now > in_use_since + SECRET_OVERLAP:
        with transaction.atomic():
            unchanged.update(sealed_previous_secret="")
            needs_push()
