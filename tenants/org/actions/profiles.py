"""A person's own name, address and password."""

import contextlib

from django.db import transaction

from tenants.org import audit
from tenants.org.access import SYSTEM, Actor
from tenants.org.errors import BadInput
from tenants.org.models import Tenant, User
from tenants.org.names import clean_line
from tenants.org.pushes import needs_push


def follow_provider(user: User, *, name: str, verified_email: str | None) -> None:
    """Take the name, and the address unless it is someone else's. The caller holds the lock."""
    old = {"name": user.name, "email": user.email}
    with contextlib.suppress(BadInput):  # a name that is missing or unprintable is no reason to turn someone away
        user.name = clean_line(name[:200], longest=200)
    if verified_email and not User.objects.filter(email=verified_email).exists():
        user.email = verified_email
        # A cluster that trusts the provider knows people by address, and the old one may be given to someone else.
        for tenant in Tenant.objects.filter(memberships__user=user).distinct():
            needs_push(tenant)
    if (new := {"name": user.name, "email": user.email}) != old:
        user.save(update_fields=["name", "email"])
        audit.record(SYSTEM, "person.changed", None, user.email, old=old, new=new)


@transaction.atomic
def set_password(user: User, password: str) -> None:
    """The caller has seen the old password or a mailed link. The person's other sessions end."""
    user.set_password(password)
    user.save(update_fields=["password"])
    audit.record(Actor(user), "password.set", None, user.email)
