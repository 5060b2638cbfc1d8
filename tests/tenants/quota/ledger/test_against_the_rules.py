"""The Lua scripts keep counts a step at a time. They must always equal what the rules work out from scratch."""

import msgpack
from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.quota import rules
from tenants.quota.ledger import policy, reader
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter
from tenants.quota.rules import Share

TENANTS, NAMESPACES = range(1, 8), "abcde"
# Large enough that a sum which passed through a 14-digit float would be wrong.
UNIT = 2**44 + 1
amounts = st.integers(0, 12).map(lambda n: n * UNIT)


@st.composite
def trees(draw):
    """Any shape and any figures, valid or not, since the clock can break the rules."""
    order = [1, *draw(st.permutations(TENANTS[1:]))]
    lineages = {1: (1,)}
    for position, tenant in enumerate(order[1:], 1):
        lineages[tenant] = (*lineages[draw(st.sampled_from(order[:position]))], tenant)
    shares = {t: Share(lineages[t], draw(st.none() | amounts), draw(amounts) if t > 1 else 0) for t in TENANTS}
    return shares, {name: draw(st.sampled_from(TENANTS)) for name in NAMESPACES}


pods = st.tuples(st.sampled_from(NAMESPACES), st.integers(1, 4).map(lambda n: n * UNIT))
steps = st.one_of(
    st.tuples(st.just("edit"), trees()),
    *[st.tuples(st.just("create"), pods)] * 3,
    st.tuples(st.just("delete"), st.integers(0, 9)),
)


@settings(max_examples=80)
@given(first=trees(), history=st.lists(steps, min_size=8, max_size=25))
def test_any_history_of_edits_moves_creates_and_deletes(first, history):
    ledger, running = Ledger("main"), {}
    ledger.redis.flushall()
    counter = Counter(ledger)
    counter.finish_recount("pods", set())

    def expected():
        usage = [(shares[owners[namespace]].lineage, size) for namespace, size in running.values()]
        return rules.counts(rules.effective(shares), usage)

    for number, (step, value) in enumerate([("edit", first), *history]):
        if step == "edit":
            shares, owners = value
            tenants = {pk: (share.lineage, f"T{pk}") for pk, share in shares.items()}
            spaces = {name: policy.Owner(pk) for name, pk in owners.items()}
            policy.write(ledger, lambda: policy.Policy(tenants, {"memory": shares}, spaces, {"secret": "s"}))  # noqa: B023
        elif step == "create":
            (namespace, size), name = value, f"pod-{number}"
            room = rules.room(shares[owners[namespace]].lineage, rules.effective(shares), expected())
            ask = {"secret": "s", "kind": "pods", "namespace": namespace, "name": name, "uid": name, "base": 0}
            asks = msgpack.packb([ask | {"size": {"memory": size}, "unstated": []}])
            (answer,) = msgpack.unpackb(ledger.run("reserve", asks))
            if room is None or size <= room[0]:
                assert answer is True
                running[name] = value
            else:
                assert (answer["short"]["memory"]["left"], int(answer["short"]["memory"]["level"])) == room
        elif running:
            name = sorted(running)[value % len(running)]
            counter.settle("pods", [{"namespace": running.pop(name)[0], "name": name, "uid": name}])
        reading = reader.read("main", TENANTS)
        assert {pk: reading.count(pk, "memory") for pk in TENANTS} == expected()
