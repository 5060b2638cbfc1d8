"""Liveness, readiness and metrics, in this process. tests/deploy asks the same of the real services."""

import time

import pytest
from celery import Celery
from django.conf import settings
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from prometheus_client.parser import text_string_to_metric_families

from portal.local.processes import LOOPBACK, free_port
from portal.operations import signs
from portal.operations.probes import Probes
from tenants.nodes.models import Node
from tenants.org.access import SYSTEM
from tenants.quota.ledger.connection import redis
from tenants.schedulers.models import Fairness, Queueing
from tenants.sync import health, tallies
from tenants.sync.doctor import cluster as doctor


@pytest.fixture
def redis_down(settings):
    return lambda: setattr(settings, "REDIS_URL", f"redis://{LOOPBACK}:{free_port()}")


@pytest.fixture
def database_down(transactional_db):
    def refuse(*_):
        raise OperationalError

    yield lambda: connection.execute_wrappers.append(refuse)
    connection.execute_wrappers.clear()


@pytest.fixture
def later(monkeypatch):
    def move(seconds, clock=time.monotonic):
        monkeypatch.setattr(time, "monotonic", lambda: clock() + seconds)

    return move


@pytest.fixture
def scrape(client, settings):
    settings.TENURE_METRICS_TOKEN = "sample"

    def samples():
        text = client.get("/metrics", headers={"Authorization": "Bearer sample"}).text
        found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {" ".join([name.removeprefix("tenure_"), *labels.values()]): value for name, labels, value, *_ in found}

    return samples


def test_web_answers_probes_at_any_address_and_needs_no_redis(client, db, redis_down):
    redis_down()
    assert [client.get(path, HTTP_HOST="10.0.0.7:8000").status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_web_without_its_database_is_alive_but_not_ready(client, database_down):
    assert client.get("/readyz").status_code == 200
    database_down()
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_web_is_not_ready_before_migrations(client, db):
    MigrationRecorder(connection).migration_qs.filter(app="sessions").delete()
    assert client.get("/readyz").json() == {"trouble": "The database lacks migrations."}


def test_a_service_that_stops_working_is_first_not_ready_and_then_dead(db, later):
    work = signs.Beat()
    probes, seen = Probes(work), []
    for seconds, works in ((0, False), (1, True), (40, False), (70, False), (71, True)):
        later(seconds)
        if works:
            work.saw()
        probes.look()
        seen.append((probes.alive, probes.ready))
    assert seen == [(True, False), (True, True), (True, False), (False, False), (True, True)]


def test_a_service_is_not_restarted_for_a_store_that_is_down(db, later, redis_down):
    probes = Probes(signs.Beat())
    redis_down()
    later(1000)
    probes.look()
    assert (probes.alive, probes.ready, probes.trouble) == (True, False, "Redis is not answering.")


def test_a_cluster_that_does_not_answer_is_not_held_against_the_observer(campus, scrape):
    assert signs.Observer([]).trouble() == ""
    assert scrape()["cluster_observed main"] == 0


def test_metrics_are_off_by_default_and_then_need_their_token(client, db, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.TENURE_METRICS_TOKEN = "sample"
    tries = [{}, {"Authorization": "Bearer wröng"}, {"Authorization": "Bearer sample"}]
    assert [client.get("/metrics", headers=headers).status_code for headers in tries] == [401, 401, 200]


def test_metrics_follow_the_state_of_things(campus, client, scrape):
    watched = ["sweep_alive", *(f"cluster_{name} main" for name in ("observed", "counted", "enforcing", "namespaces"))]
    assert list(map(scrape().get, watched)) == [0, 0, 0, 0, 4]
    campus.sync()
    health.beat(health.WORKER)
    health.beat(health.observer_of("main"))
    for _ in range(3):
        client.get("/api/v1/tenants/")
    now = scrape()
    assert list(map(now.get, watched)) == [1, 1, 1, 1, 4]
    assert now["http_seconds_count api 4xx"] == 3

    health.beat(health.observer_of("main"), at=time.time() - 31)
    assert scrape()["cluster_observed main"] == 0


@pytest.mark.parametrize(
    ("model", "more", "part"),
    [(Queueing, {}, "queues"), (Fairness, {}, "fairness objects"), (Node, {"name": "gpu-1"}, "nodes")],
)
def test_a_failed_push_of_queues_fairness_or_nodes_shows_in_health_metrics_and_doctor(
    campus, scrape, model, more, part
):
    def seen():
        [state] = health.health(SYSTEM).clusters
        return state.healthy, scrape()["cluster_failed_parts main"], doctor.pushes(state)

    campus.sync()
    health.beat(health.observer_of("main"))
    model.objects.create(cluster=campus.cluster, **more)
    healthy, failed, finding = seen()
    assert (healthy, failed, finding.is_fault) == (True, 0, False)

    model.objects.update(error="the site forbids this")
    healthy, failed, finding = seen()
    assert (healthy, failed, finding.is_fault) == (False, 1, True)
    assert f"Its {part} cannot be written: the site forbids this" in finding.found


def test_health_says_when_admission_was_last_heard_from(db):
    assert not health.health(SYSTEM).admission.alive
    redis().zadd(tallies.SERVERS, {"gone": time.time() - 31})
    assert not health.health(SYSTEM).admission.alive
    redis().zadd(tallies.SERVERS, {"running": time.time()})
    assert health.health(SYSTEM).admission.alive


def test_what_cannot_be_read_is_left_out_of_the_metrics(campus, scrape, database_down, redis_down):
    database_down()
    found = scrape()
    assert (found["database_up"], found["redis_up"], "cluster_counted main" in found) == (0, 1, False)
    redis_down()
    found = scrape()
    assert (found["redis_up"], "admission_replicas" in found) == (0, False)


def test_a_worker_that_takes_no_messages_is_in_trouble_and_they_do_not_pile_up():
    with Celery(broker=settings.REDIS_URL, set_as_current=False) as app:
        worker = signs.Worker(app)
        assert [worker.trouble() for _ in range(3)] == [worker.complaint] * 3
    [queue] = redis().keys("*tenure:worker:*")
    assert (redis().llen(queue), redis().ttl(queue) > 0) == (1, True)
