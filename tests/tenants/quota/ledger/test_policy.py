from tenants.quota.ledger import policy, reader
from tenants.quota.ledger.connection import Ledger
from tenants.quota.rules import Share


def limited_to(limit):
    return policy.Policy({1: ((1,), "Root")}, {"cpu": {1: Share((1,), limit)}}, {}, {})


def test_a_slow_writer_cannot_put_older_figures_over_newer_ones():
    ledger, limits = Ledger("main"), [5, 7]

    def read_slowly():
        stale = limited_to(limits.pop(0))
        if limits:
            policy.write(ledger, lambda: limited_to(7))
        return stale

    policy.write(ledger, read_slowly)

    assert reader.read("main", [1]).records[1]["limits"] == {"cpu": 7}
