"""The Celery tasks that follow GitLab."""

from datetime import datetime

from celery import shared_task
from django.utils import timezone

from tenants.org.pushes import wake
from tenants.sources.gitlab import runs
from tenants.sync.turns import drain


def wake_what_is_due(now: datetime) -> None:
    for pk in runs.due_connections(now).values_list("pk", flat=True):
        wake("tenure.gitlab_sync", pk)
    for pk in runs.due_cues(now).values_list("connection", flat=True).distinct():
        wake("tenure.gitlab_cues", pk)


@shared_task(name="tenure.gitlab_sync")
def sync(connection_id: int) -> None:
    def step() -> None:
        if connection := runs.due_connections(timezone.now()).filter(pk=connection_id).first():
            runs.sync(connection)

    drain(
        f"gitlab:{connection_id}", lambda: runs.due_connections(timezone.now()).filter(pk=connection_id).exists(), step
    )


@shared_task(name="tenure.gitlab_cues")
def follow_cues(connection_id: int) -> None:
    def step() -> None:
        if cue := runs.due_cues(timezone.now()).filter(connection=connection_id).order_by("due_at").first():
            runs.follow_cue(cue)

    drain(
        f"gitlab-cues:{connection_id}",
        lambda: runs.due_cues(timezone.now()).filter(connection=connection_id).exists(),
        step,
    )
