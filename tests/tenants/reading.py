"""Short ways for tests to read the outcome of an action."""

from tenants.org.access import Actor
from tenants.org.actions.tokens import create_token, token_for
from tenants.org.models import Notification
from tenants.quota.queries import standings
from tests.cast import acting


def with_token(user, **scope):
    token = token_for(create_token(actor=acting(user), name="script", **scope)[1])
    return Actor(token.user, token)


def cpu(campus, tenant):
    tenant.refresh_from_db()
    return standings([tenant], campus.cluster)[tenant.pk]["cpu"]


def told(user):
    return list(Notification.objects.filter(user=user).order_by("pk").values_list("title", flat=True))
