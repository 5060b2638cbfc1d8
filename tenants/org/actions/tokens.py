"""Making, checking and revoking API tokens."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from tenants.org import audit
from tenants.org.access import Actor, require_operator, require_seen, require_whole_person
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant, Token, User
from tenants.org.names import clean_line

USUAL_LIFE = timedelta(days=90)
LONGEST_LIFE = timedelta(days=366)


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def create_token(
    *,
    actor: Actor,
    name: str,
    user: User | None = None,
    expires_at: datetime | None = None,
    read_only: bool = False,
    subtree: Tenant | None = None,
    renews_cluster: str = "",
) -> tuple[Token, str]:
    """Gives the token and its secret, which is not kept and cannot be shown again."""
    if user is None or user == actor.user:
        user = require_whole_person(actor)
    else:
        require_operator(actor)
    lock_tree(user, subtree)
    if not user.is_active:
        raise RuleBroken(f"{user.email} was offboarded.", field="user")
    if subtree:
        require_seen(actor, subtree)
    now = timezone.now()
    latest = now + LONGEST_LIFE
    if expires_at and not now < expires_at <= latest:
        raise BadInput(f"A token must expire within the next {LONGEST_LIFE.days} days.", field="expires_at")
    # Or someone whom the provider has disabled could go from token to token, and never have to sign in again.
    if actor.token and not actor.is_operator:
        latest = actor.token.expires_at
        if expires_at and expires_at > latest:
            raise Forbidden("A token cannot make one that outlives it. Use the dashboard.", field="expires_at")
    expires_at = expires_at or min(now + USUAL_LIFE, latest)
    secret = "tenure_" + secrets.token_urlsafe(32)
    token = Token.objects.create(
        user=user,
        name=clean_line(name),
        digest=_digest(secret),
        expires_at=expires_at,
        read_only=read_only,
        subtree=subtree,
        renews_cluster=renews_cluster,
    )
    scope = {"expires_at": expires_at, "read_only": read_only, "subtree": subtree.name if subtree else None}
    audit.record(actor, "token.created", None, f"{token.name} of {user.email}", new=scope)
    return token, secret


@transaction.atomic
def revoke_token(*, actor: Actor, token: Token) -> None:
    if token.user != require_whole_person(actor) and not actor.is_operator:
        raise NotFound("There is no such token.")
    lock_tree(token)
    audit.record(actor, "token.revoked", None, f"{token.name} of {token.user.email}")
    token.delete()


def token_for(secret: str) -> Token | None:
    """The live token with this secret. Doors must honour `renews_cluster`: such a token opens one call only."""
    # Every API call pays for this query, and each further condition or join costs more to build than to check here.
    found = Token.objects.select_related("user").filter(digest=_digest(secret))
    return next((token for token in found if token.expires_at > timezone.now() and token.user.is_active), None)
