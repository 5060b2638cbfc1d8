"""Real threads, each with its own connection, racing through the actions."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection
from django.db.models import QuerySet

from tenants.lifecycle.tenants import move_tenant
from tenants.namespaces.actions import create_namespace
from tenants.org.access import SYSTEM
from tenants.org.errors import RuleBroken
from tenants.org.models import Tenant
from tenants.quota import requests
from tenants.quota.models import QuotaRequest
from tests.cast import acting

pytestmark = pytest.mark.django_db(transaction=True)


def two_raises(campus):
    for tenant, guarantee in ((campus.science, 10), (campus.physics, 4), (campus.chemistry, 4)):
        campus.quota(tenant, None, guarantee)
    acts = [lambda t=t: campus.quota(t, None, 6) for t in (campus.physics, campus.chemistry)]
    return acts, "COMMIT"  # quota is checked after it is stored


def crossed_moves(campus):
    def move(tenant, parent):
        move_tenant(actor=SYSTEM, tenant=Tenant.objects.get(name=tenant), parent=Tenant.objects.get(name=parent))

    return [lambda: move("Optics", "History"), lambda: move("History", "Optics")], 'UPDATE "org_tenant"'


def one_name(campus):
    def make(tenant):
        create_namespace(actor=SYSTEM, tenant=tenant, cluster=campus.cluster, name="ml")

    return [lambda: make(campus.vision), lambda: make(campus.history)], 'INSERT INTO "namespaces_namespace"'


def double_approval(campus):
    asked = {"tenant": campus.vision, "cluster": campus.cluster, "quota": {"cpu": {"limit": 8}}, "reason": "Training."}
    campus.quota(campus.vision, 4)
    requests.ask(actor=acting(campus.student), **asked)
    acts = [
        lambda p=p: requests.approve(actor=acting(p), request=QuotaRequest.objects.get())
        for p in (campus.head, campus.dean)
    ]
    return acts, 'UPDATE "quota_allocation"'


RACES = [two_raises, crossed_moves, one_name, double_approval]


def race(acts, after_checking, patience):
    """Each thread waits for the other between its check and the given statement, unless a lock keeps that one out."""
    start, checked = threading.Barrier(2), threading.Barrier(2)

    def run(act):
        pending = [after_checking]

        def meet(sql):
            if pending and sql.startswith(pending[0]):
                pending.clear()
                with contextlib.suppress(threading.BrokenBarrierError):
                    checked.wait(patience)

        def execute_after_meeting(execute, sql, *rest):
            meet(sql)
            return execute(sql, *rest)

        def commit_after_meeting(commit=connection.commit):
            meet("COMMIT")
            commit()

        connection.commit = commit_after_meeting  # on this thread's own connection
        try:
            start.wait()
            with connection.execute_wrapper(execute_after_meeting):
                act()
        except (RuleBroken, IntegrityError) as error:
            return type(error).__name__
        finally:
            connection.close()
        return "done"

    with ThreadPoolExecutor(2) as pool:
        return sorted(pool.map(run, acts))


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite's writers queue without the row lock")
@pytest.mark.parametrize("scene", RACES)
def test_with_the_lock_off_both_pass_the_check(campus, scene, monkeypatch):
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **_: rows)

    assert race(*scene(campus), patience=20) == ["IntegrityError" if scene is one_name else "done", "done"]


@pytest.mark.parametrize("scene", RACES)
def test_one_wins_and_the_other_is_told_the_rule(campus, scene):
    assert race(*scene(campus), patience=0.3) == ["RuleBroken", "done"]
