"""Redis, workers, the database and watches fail, and everything comes right unaided."""

import shutil
import sqlite3

import redis
from celery import Celery

from portal.local.processes import listening
from portal.local.site import eventually
from tenants.clusters import adapter
from tests.cluster.objects import pod, remove
from tests.cluster.relay import Relay


def settled(site):
    health = site.call("GET", "health/")
    return health["lag_seconds"] == 0 and all(c["healthy"] and not c["behind"] for c in health["clusters"])


def test_restarts_and_repeated_messages_write_nothing_to_the_cluster(site, writes):
    group = site.tenant(cpu=4)
    person = site.person(group, "member")
    name = site.namespace(group)
    site.call("PATCH", f"memberships/{person['id']}/", {"role": "viewer"})
    eventually(lambda: site.admin.get(adapter.ROLE_BINDING, "tenure-viewer", name) and settled(site))
    eventually(lambda: site.admin.all(adapter.TENANT_REPORT, name))
    before = writes()

    with Celery(broker=site.demo.details["redis_url"], set_as_current=False) as sender:
        for _ in range(3):
            site.processes.stop("worker", "observer")
            for task, arguments in (("sweep", ()), ("dispatch", ()), ("push_cluster", (1,))) * 3:
                sender.send_task(f"tenure.{task}", arguments)
            last_seen = site.call("GET", "health/")["clusters"][0]["observer"]
            site.processes.start_again("worker")
            site.processes.start_again("observer")
            eventually(lambda: site.call("GET", "health/")["clusters"][0]["observer"] != last_seen)  # noqa: B023
    # Drift in the namespace, once repaired, shows that the new observer and worker have been all the way round.
    site.admin.delete(adapter.LIMIT_RANGE, "tenure-defaults", name)
    eventually(lambda: site.admin.get(adapter.LIMIT_RANGE, "tenure-defaults", name) and settled(site))

    assert writes()[len(before) :] == [("patch", "limitranges", name, "tenure-defaults")]
    assert [binding["metadata"]["name"] for binding in site.admin.all(adapter.ROLE_BINDING, name)] == ["tenure-viewer"]


def test_namespaces_asked_for_with_redis_down_complete_though_the_worker_is_killed_halfway(site, without, writes):
    group = site.tenant(cpu=2)
    old = site.namespace(group)
    site.admin.create(adapter.POD, pod(old, "work", "1"))
    with without("redis"):
        asked = [site.ask_namespace(group) for _ in range(60)]
        assert {namespace["state"] for namespace in asked} == {"pending"}
        assert site.quota(group)["cpu"]["used"] is None
        assert "cannot reach its ledger" in site.refusal(pod(old, "more"))

    eventually(lambda: "recounting" in site.refusal(pod(old, "more"), dryRun="All"))
    eventually(lambda: any(name == asked[-1]["name"] for *_, name in writes()), pause=0.005)
    site.processes.kill("worker")
    site.processes.start_again("worker")

    for namespace in asked:
        site.in_state(namespace)
        assert site.admin.get(adapter.NETWORK_POLICY, "tenure-isolation", namespace["name"])
    eventually(lambda: site.quota(group)["cpu"]["enforced"])
    assert "1 of 2 in use" in site.refusal(pod(asked[0]["name"], "big", "2"))


def test_an_older_snapshot_of_redis_is_not_believed(site, without):
    group = site.tenant(cpu=2)
    name = site.namespace(group)
    site.admin.create(adapter.POD, pod(name, "before", "500m"))
    eventually(lambda: site.call("GET", f"tenants/{group}/quota/demo/")["cpu"]["used"] == "500m")
    with redis.Redis.from_url(site.demo.details["redis_url"]) as client:
        client.save()
    site.admin.create(adapter.POD, pod(name, "after", "1500m"))
    with without("redis"):
        pass

    refusals = set()

    def is_full():
        refusals.add(refusal := site.refusal(pod(name, "more")))
        return "2 of 2 in use" in refusal

    eventually(is_full, pause=0.2)
    (site.demo.directory / "dump.rdb").unlink()
    assert "" not in refusals
    assert any("recounting" in refusal for refusal in refusals)


def test_a_watch_that_goes_silent_is_replaced(site):
    cluster, group = site.demo.cluster, site.tenant(cpu=2)
    namespace = site.in_state(site.ask_namespace(group))
    name, holdings = namespace["name"], f"namespaces/{namespace['id']}/holdings/"
    with Relay([site.demo.ports("kube-apiserver")]) as relay:
        token = cluster.install_tenure()
        site.call("PATCH", "clusters/demo/", {"server": f"https://127.0.0.1:{relay.port}", "token": token})
        eventually(lambda: relay.connections.total() >= 12)
        for body in (pod(name, "first", "1"), pod(name, "marker", "1")):
            site.admin.create(adapter.POD, body)
        # The observer is starting afresh, and a pod that came and went unseen would stay reserved for a minute.
        eventually(lambda: [held["confirmed"] for held in site.call("GET", holdings)["results"]] == [True, True])
        remove(site, pod(name, "marker"))
        eventually(lambda: site.used(group) == "1")

        relay.silence()
        remove(site, pod(name, "first"))
        site.admin.create(adapter.POD, pod(name, "second", "500m"))
        assert site.used(group) == "1500m"

        eventually(lambda: site.used(group) == "500m", 90, pause=0.5)
        site.call("PATCH", "clusters/demo/", {"server": cluster.server, "token": token})


def test_an_older_backup_or_an_empty_database_deletes_no_namespace(site, without, tmp_path):
    database, cluster = site.demo.directory / "tenure.sqlite3", site.demo.cluster
    kept = site.namespace(site.tenant())
    with sqlite3.connect(database) as live, sqlite3.connect(tmp_path / "backup") as backup:
        live.backup(backup)
    later = site.namespace(site.tenant(), "after-the-backup")
    services = ("worker", "observer", "web")

    def remove_database():
        for file in database.parent.glob("tenure.sqlite3*"):
            file.unlink()

    def unknown():
        return site.call("GET", "health/")["clusters"][0]["unknown_namespaces"]

    with without(*services):
        remove_database()
        shutil.copy(tmp_path / "backup", database)
    site.processes.wait_for("the dashboard", lambda: listening(site.demo.port))
    eventually(lambda: unknown() == [later])

    with without(*services):
        remove_database()
        site.demo.services.run("migrate")
    site.demo.seed(cluster.install_tenure(), "empty")
    eventually(lambda: {kept, later} <= set(unknown()))
    for name in (kept, later):
        assert site.admin.get(adapter.NAMESPACE, name)["status"]["phase"] == "Active"
