"""What workers do for a connection: read, mirror, and record the outcome.

Hooks and long readings run side by side, so a new project never waits for a full sync.
"""

import logging
from collections.abc import Callable
from contextlib import closing, nullcontext
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from tenants.clusters.encryption import unseal
from tenants.org import queries as org
from tenants.org.errors import NotFound
from tenants.org.locks import lock_tree
from tenants.org.notifications import notify
from tenants.sources.changes import all_or_nothing
from tenants.sources.gitlab.client import GitLab, GitLabFailed
from tenants.sources.gitlab.mirror import Mirror, Stopped
from tenants.sources.gitlab.reading import Reader, Snapshot
from tenants.sources.models import Cause, Connection, Cue, Kind, Link, Run

log = logging.getLogger(__name__)

RUNS_KEPT = 20  # of each cause
CHANGES_KEPT = 1000
RETRY_AFTER = timedelta(minutes=2)
CUE_ATTEMPTS = 6  # after which the full sync is left to find it


def due_cues(now: datetime) -> QuerySet[Cue]:
    return Cue.objects.filter(connection__enabled=True, due_at__lte=now)


def due_connections(now: datetime) -> QuerySet[Connection]:
    rereading = Link.objects.filter(reread=True).values("connection")
    return Connection.objects.filter(Q(due_at__lte=now) | Q(enabled=True, pk__in=rereading))


def sync(connection: Connection) -> Run | None:
    """The full sync or preview if it is due, or else one subtree that a hook has called into question."""
    if connection.due_at is None or connection.due_at > timezone.now():
        return _reread(connection)
    asked_for, cause = connection.due_at, Cause.FULL if connection.enabled else Cause.PREVIEW
    if connection.enabled:
        connection.links.filter(reread=True).update(reread=False)
    run, wait = _run(connection, cause, lambda reader: reader.subtree(connection.group_id), patient=True)
    pause = timedelta(minutes=connection.minutes_between_syncs)
    if run and run.error:
        pause = max(min(pause, RETRY_AFTER), wait)
    # Only now, so that a worker's death loses nothing; and only if nobody has asked for another meanwhile.
    following = timezone.now() + pause if cause == Cause.FULL else None
    Connection.objects.filter(pk=connection.pk, due_at=asked_for).update(due_at=following)
    return run


def _reread(connection: Connection) -> Run | None:
    flagged = connection.links.filter(reread=True)
    if not (link := flagged.select_related("tenant").order_by("tenant__path").first()):
        return None
    assert link.tenant
    flagged.filter(tenant__path__startswith=link.tenant.path).update(reread=False)
    run, wait = _run(connection, Cause.HOOK, lambda reader: reader.subtree(link.gitlab_id), patient=True)
    if run and run.error:
        soon = timezone.now() + max(RETRY_AFTER, wait)
        Connection.objects.filter(pk=connection.pk, due_at__gt=soon).update(due_at=soon)
    return run


def follow_cue(cue: Cue) -> Run | None:
    read = Reader.group if cue.kind == Kind.GROUP else Reader.project
    run, wait = _run(cue.connection, Cause.HOOK, lambda reader: read(reader, cue.gitlab_id), patient=False)
    # A hook that came during the reading has moved `due_at`, and gets a reading of its own.
    unchanged = Cue.objects.filter(pk=cue.pk, due_at=cue.due_at)
    if run and run.error and cue.failures + 1 < CUE_ATTEMPTS:
        pause = max(timedelta(seconds=2 * 3**cue.failures), wait)
        unchanged.update(failures=cue.failures + 1, due_at=timezone.now() + pause)
    else:
        unchanged.delete()
    return run


def _run(
    connection: Connection, cause: Cause, read: Callable[[Reader], Snapshot], *, patient: bool
) -> tuple[Run | None, timedelta]:
    """Gives the outcome, and how long GitLab asked to be left alone."""
    run, wait = Run(connection=connection, cause=cause, started_at=timezone.now()), 0
    try:
        token = unseal(connection.sealed_token)
        with closing(GitLab(connection.url, token, rate_limit=connection.rate_limit, patient=patient)) as gitlab:
            snapshot = read(Reader(gitlab, connection))
        mirror = Mirror(connection, snapshot)
        with all_or_nothing(dry_run=True) if cause == Cause.PREVIEW else nullcontext():
            mirror.run()
    except (Stopped, NotFound):
        return None, timedelta()
    except GitLabFailed as error:
        run.error, wait = error.message, min(error.retry_after, 86_400)
    except Exception as error:  # unrecorded, it would be tried again at every sweep and show nowhere
        log.exception("Following %s failed", connection)
        run.error = f"It broke off with {type(error).__name__}. The worker's log has the details."
    else:
        run.groups, run.projects, run.people = len(snapshot.groups), len(snapshot.projects), len(snapshot.people)
        run.change_count, run.problems = len(mirror.changes), list(dict.fromkeys(mirror.problems))[:CHANGES_KEPT]
        run.changes = [change._asdict() for change in mirror.changes[:CHANGES_KEPT]]
    if cause != Cause.HOOK or run.error or run.change_count or run.problems:
        _record(run)
    return run, timedelta(seconds=wait)


@transaction.atomic
def _record(run: Run) -> None:
    lock_tree()
    connection = run.connection
    if not Connection.objects.filter(pk=connection.pk).exists():
        return
    run.finished_at = timezone.now()
    run.save()
    alike = connection.runs.filter(cause=run.cause).order_by("-pk")
    alike.filter(pk__in=list(alike.values_list("pk", flat=True)[RUNS_KEPT:])).delete()
    if run.cause == Cause.FULL and all(alike.values_list("error", flat=True)[:2]) and alike.count() > 1:
        title = f"The sync with {connection} in GitLab keeps failing, so access is not following it"
        event = f"gitlab:{connection.pk}:failing:{run.finished_at:%F}"
        notify(org.operators(), event, title, body=run.error, link=f"/gitlab/{connection.pk}/")
