"""Orders of events that a real cluster cannot be made to produce on demand."""

import time

import pytest

from portal.admission.app import LARGEST_BODY
from portal.local.processes import free_port
from tenants.quota.ledger import counter, reader
from tenants.quota.ledger.counter import Counter, LedgerLost
from tenants.sync.observer.counting import Counting
from tests.cast import pod


def used(campus, resource="cpu"):
    return reader.read("main", [campus.root.pk]).count(campus.root.pk, resource).used


def seen(observer, *pods):
    observer.settle("pods", [counter.present("pods", found, time.time()) for found in pods])


def test_a_late_delete_event_releases_only_its_own_uid(campus, review):
    campus.quota(campus.vision, 8)
    old = pod("vision", "web", "1", uid="old")
    observer = campus.sync(old)
    assert review(pod("vision", "web", "7", uid="new"))["allowed"]
    assert used(campus) == 7000

    observer.settle("pods", [counter.gone(old)])

    assert used(campus) == 7000


def test_stale_events_do_not_free_what_a_later_resize_reserved(campus, review):
    big, still_big, small = (pod("vision", "web", cpu) for cpu in ("3", "3", "1"))
    observer = campus.sync(big)
    assert review(pod("vision", "web", "3"), old=small)["allowed"]

    seen(observer, still_big, small)
    assert used(campus) == 3000

    seen(observer, pod("vision", "web", "2"))
    assert used(campus) == 2000


def test_a_recount_drops_what_is_gone_and_keeps_what_is_admitted_during_it(campus, review):
    staying = pod("vision", "staying", "1")
    observer = campus.sync(staying, pod("vision", "deleted-unseen", "2"))
    observer.declare_nothing_in_flight()

    def pages():
        yield [staying]
        assert review(pod("vision", "during", "4"))["allowed"]

    Counting(None, observer, "pods").listed(pages())

    assert used(campus) == 5000


def test_a_read_frees_a_reservation_only_once_the_ledger_has_caught_up_with_it(campus, review):
    observer, stored = campus.sync(), pod("vision", "web", "1", uid="stored")
    review(stored)
    review(pod("vision", "web", "5", uid="repeat"))
    read = [counter.read_later("vision", "web", stored, asked_before=observer.now())]

    observer.settle("pods", read)
    assert used(campus) == 5000
    seen(observer, stored)
    observer.settle("pods", read)
    assert used(campus) == 1000


def test_a_read_leaves_reservations_that_are_younger(campus, review):
    observer = campus.sync()
    review(pod("vision", "web", "2"))
    observer.settle("pods", [counter.read_later("vision", "web", None, asked_before=observer.now() - 60)])
    assert used(campus) == 2000


def test_endless_repeats_of_a_create_keep_its_entry_small(campus, review):
    observer = campus.sync()
    for number in range(80):
        assert review(pod("vision", "web", "1", uid=f"{number:036}"))["allowed"]
    assert used(campus) == 1000
    assert observer.ledger.redis.hstrlen(observer.ledger.prefix + "entries:pods", "vision/web") < 5000


def test_an_observer_that_has_lost_its_turn_writes_nothing(campus):
    ledger = campus.sync().ledger
    ledger.redis.set(ledger.prefix + "observer", "theirs")
    with pytest.raises(LedgerLost):
        seen(Counter(ledger, "mine"), pod("vision", "web"))
    assert used(campus) == 0


def test_a_caller_without_the_clusters_secret_learns_and_reserves_nothing(campus, review):
    campus.quota(campus.vision, 1)
    campus.sync()
    for cpu in ("1", "9"):
        response = review(pod("vision", "web", cpu), secret="guess")
        assert response["status"]["message"] == "This caller is not a registered cluster."
    assert used(campus) == 0


def test_a_namespace_that_the_cluster_does_not_have_in_tenure_is_refused(campus, review):
    campus.sync()
    assert "does not know this namespace" in review(pod("elsewhere", "web"))["status"]["message"]


def test_without_redis_growth_fails_closed_and_the_rest_goes_on(campus, review):
    nowhere, web = f"redis://127.0.0.1:{free_port()}", pod("vision", "web", "2")
    assert review(web, redis_url=nowhere)["status"]["code"] == 503
    assert review(web, question="observe", redis_url=nowhere)["allowed"]
    assert review(pod("vision", "web", "1"), old=web, redis_url=nowhere)["allowed"]


def test_an_absurd_size_is_refused_and_harms_nobody_else(campus, review):
    campus.sync()
    assert "4 PiB at most" in review(pod("vision", "a", memory="9Ei"))["status"]["message"]
    assert review(pod("vision", "a", memory="4Pi"))["allowed"]
    assert not review(pod("vision", "b", memory="1Ti"))["allowed"]
    assert review(pod("optics", "a", memory="4Pi"))["allowed"]
    assert review(pod("history", "a", memory="1"))["allowed"]
    assert used(campus, "memory") == 2**53 + 1


def test_too_many_resources_in_one_pod_are_refused(campus, review):
    campus.sync()
    crowded = pod("vision", "web", **{f"example.edu/r{number}": "1" for number in range(200)})
    assert "100 different resources" in review(crowded)["status"]["message"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/enforce/main/s", b"{", 400),
        ("/enforce/main/s", b'{"request": {"uid": "x"}}', 400),
        ("/enforce/main/s", b"[" * 100_000, 400),
        ("/enforce/main/s", b" " * (LARGEST_BODY + 1), 413),
        ("/enforce", b"{}", 404),
    ],
    ids=["not JSON", "no object", "nested", "large", "no cluster"],
)
def test_what_is_not_a_review_gets_a_clear_answer(post, path, body, status):
    assert post(path, body)[0] == status
