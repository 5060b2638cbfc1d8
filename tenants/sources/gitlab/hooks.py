"""GitLab's hooks. Nothing in one is believed: it only says what to read again."""

import hmac

import orjson
from django.db import transaction
from django.utils import timezone

from tenants.clusters.encryption import unseal
from tenants.org.pushes import wake
from tenants.sources.models import Connection, Cue, Kind

MAX_BYTES = 2**20  # the events that matter are far smaller; a push can be larger
MOST_CUES = 5000  # past this, one full sync is the cheaper way to catch up

_EVENTS = {
    Kind.GROUP: (
        *("group_create", "group_destroy", "group_rename", "subgroup_create", "subgroup_destroy"),
        *("user_add_to_group", "user_update_for_group", "user_remove_from_group"),
    ),
    Kind.PROJECT: (
        *("project_create", "project_destroy", "project_update", "project_rename", "project_transfer"),
        *("user_add_to_team", "user_update_for_team", "user_remove_from_team"),
    ),
}
# GitLab has no event for blocking someone, but sends the second when a blocked user tries to sign in.
_USER_EVENTS = ("user_destroy", "user_failed_login")


def authenticate(secret: str) -> Connection | None:
    """The connection that has this secret."""
    given, rows = secret.encode(), Connection.objects.all()
    return next((row for row in rows if hmac.compare_digest(unseal(row.sealed_hook_secret).encode(), given)), None)


def _named(connection: Connection, body: bytes) -> set[tuple[str, int]]:
    try:
        event = orjson.loads(body)
    except orjson.JSONDecodeError:
        return set()
    if not isinstance(event, dict):
        return set()
    name = event.get("event_name")
    kind = next((kind for kind, names in _EVENTS.items() if name in names), "user" if name in _USER_EVENTS else "")
    pk = event.get(f"{kind}_id")
    if not (kind and type(pk) is int and 0 < pk < 2**63):
        return set()
    if kind == "user":
        return set(connection.links.filter(origins__gitlab_user_id=pk).values_list("kind", "gitlab_id"))
    return {(kind, pk)}


@transaction.atomic
def receive(connection: Connection, body: bytes) -> int:
    """Gives how many groups and projects will be read. Other events are no error: GitLab disables hooks that fail."""
    now, row = timezone.now(), Connection.objects.filter(pk=connection.pk)
    row.update(hooked_at=now)
    if not (connection.enabled and (named := _named(connection, body))):
        return 0
    if connection.cues.count() >= MOST_CUES:
        row.filter(due_at__gt=now).update(due_at=now)
        return 0
    Cue.objects.bulk_create(
        [Cue(connection=connection, kind=kind, gitlab_id=pk, due_at=now) for kind, pk in named],
        update_conflicts=True,
        unique_fields=["connection", "kind", "gitlab_id"],
        update_fields=["due_at", "failures"],
    )
    transaction.on_commit(lambda: wake("tenure.gitlab_cues", connection.pk))
    return len(named)
