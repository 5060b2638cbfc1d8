"""One of everything that sources store, for the tables of roles by routes."""

import atexit
from datetime import timedelta
from functools import cache

from django.utils import timezone

from tenants.org.access import SYSTEM
from tenants.org.models import User
from tenants.sources.gitlab.actions import connect
from tenants.sources.models import DeployCredential, Link, Roster
from tests.gitlab_server import TOKEN, GitLabServer


@cache
def gitlab():
    server = GitLabServer().__enter__()
    atexit.register(server.__exit__)
    server.group("first")
    server.group("second")
    return server


def link(namespace, **more):
    own = {"gitlab_id": namespace.pk, "path": f"first/{namespace}", "namespace": namespace}
    return Link(url=gitlab().url, kind="project", **own, **more)


def rows(campus):
    now = timezone.now()
    given = {"url": gitlab().url, "token": TOKEN, "group": "first", "cluster": campus.cluster}
    connection, _ = connect(actor=SYSTEM, tenant=campus.history, **given)
    change = {"action": "add", "kind": "tenant", "place": "first/lab", "detail": "Lab"}
    for cause in ("full", "preview"):
        connection.runs.create(cause=cause, started_at=now, changes=[change], change_count=1)
    gone = {"held": "It is marked for deletion in GitLab.", "held_at": now}
    live, held, _ = Link.objects.bulk_create(
        [link(campus.vision_ns), link(campus.vision_data_ns, **gone), link(campus.history_ns, **gone)]
    )
    account = User.objects.create(email="ci-sample@deploy.invalid")
    row = {"line": 1, "email": "pupil@example.edu", "name": "", "team": "", "namespace": campus.vision_ns.pk}
    return {
        "connection": connection,
        "held": held,
        "credential": DeployCredential.objects.create(
            account=account, link=live, issuer=campus.operator, expires_at=now + timedelta(days=1)
        ),
        "roster": Roster.objects.create(
            tenant=campus.vision, created_by="Tenure", size=1, rows=[row | {"namespace_name": "vision"}]
        ),
    }
