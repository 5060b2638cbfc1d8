from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from tenants.nodes import placement, rules
from tests.cast import pod

ZERO = datetime(2027, 1, 1, tzinfo=UTC)
OWNER, BORROWER = 3, 4


def at(hours):
    return ZERO + timedelta(hours=hours)


intervals = st.tuples(st.integers(0, 40), st.integers(1, 8)).map(lambda pair: (at(pair[0]), at(sum(pair))))


@given(st.lists(intervals, max_size=6), st.integers(0, 40), st.integers(1, 8))
def test_the_next_free_slot_is_the_earliest_that_overlaps_nothing(taken, start, length):
    fits = (h for h in range(start, 60) if not any(begins < at(h + length) and at(h) < ends for begins, ends in taken))
    assert rules.next_free(taken, at(start), timedelta(hours=length)) == at(next(fits))


def test_a_nodes_phase_follows_the_clock_and_what_was_seen():
    lease = rules.Terms(1, BORROWER, at(1), at(9), notice_seconds=3600)
    started = lease._replace(started_at=at(1))

    def seen(terms, hours):
        now = rules.phase(OWNER, True, [terms], at(hours))
        return now.holder, now.open_to, now.heir, now.lent

    assert seen(lease, 0) == (OWNER, OWNER, OWNER, True)
    assert seen(lease, 2) == (OWNER, None, BORROWER, False)
    assert seen(started, 8.9) == (BORROWER, BORROWER, BORROWER, False)
    assert seen(started, 8.95) == seen(started, 500) == (BORROWER, None, OWNER, False)
    assert seen(lease, 500) == (OWNER, None, OWNER, False)


def test_most_of_a_recalls_notice_is_time_to_work_in():
    recalled = rules.Terms(1, BORROWER, at(0), at(3), 3600, cut_short_at=at(2), started_at=at(0))
    now = rules.phase(OWNER, False, [recalled], at(2))
    assert (now.open_to, now.evict_from, now.deadline) == (None, at(3) - timedelta(minutes=5), at(3))


def test_steering_narrows_each_of_a_pods_own_alternatives_and_is_done_once():
    found = pod("vision", "web")
    found["metadata"]["labels"] = {"tenure.internal/nodes": "held"}
    zones = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]} for zone in "ab"]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": zones}}
    found["spec"] |= {"affinity": {"nodeAffinity": required, "podAffinity": {}}, "tolerations": [{"key": "gpu"}]}
    assert placement.claims(found)["confined"] is False

    found["spec"] |= {change["path"][6:]: change["value"] for change in placement.changes(found, ["3"])}

    assert [len(term["matchExpressions"]) for term in placement.required_terms(found["spec"])] == [2, 2]
    assert found["spec"]["tolerations"][0] == {"key": "gpu"} and "podAffinity" in found["spec"]["affinity"]
    assert placement.claims(found)["confined"] is True
    assert placement.changes(found, ["3"]) == []
