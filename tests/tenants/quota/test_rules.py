from hypothesis import given
from hypothesis import strategies as st

from tenants.quota import rules
from tenants.quota.rules import Rule, Share


@st.composite
def trees(draw):
    """Any figures at all, as the clock can leave them, and some use."""
    lineages = [(0,)]
    for pk in range(1, draw(st.integers(1, 7))):
        lineages.append((*draw(st.sampled_from(lineages)), pk))
    amounts = st.integers(0, 12)
    shares = {at[-1]: Share(at, draw(st.none() | amounts), draw(amounts) if at[1:] else 0) for at in lineages}
    return shares, [(at, draw(st.integers(0, 3))) for at in lineages]


def used_and_load(shares, usage, lineage):
    """The definition, written as it is said."""
    own = sum(amount for at, amount in usage if at == lineage)
    children = [(used_and_load(shares, usage, s.lineage), s) for s in shares.values() if s.lineage[:-1] == lineage]
    return own + sum(c[0] for c, _ in children), own + sum(max(c[1], share.guarantee) for c, share in children)


def admits(shares, usage, lineage, amount):
    for share in (shares[pk] for pk in lineage if shares[pk].limit is not None):
        used, load = used_and_load(shares, [*usage, (lineage, amount)], share.lineage)
        if used > share.limit or load > max(share.limit, used_and_load(shares, usage, share.lineage)[1]):
            return False
    return True


@given(trees())
def test_counts_and_room_follow_the_definition(tree):
    shares, usage = rules.effective(tree[0]), tree[1]
    counted = rules.counts(shares, usage)
    for pk, share in shares.items():
        assert counted[pk] == used_and_load(shares, usage, share.lineage)
        fits = [amount for amount in range(1, 14) if admits(shares, usage, share.lineage, amount)]
        room = rules.room(share.lineage, shares, counted)
        assert len(fits) == (room[0] if room else 13)


@given(trees())
def test_effective_guarantees_can_all_be_honoured_and_never_grow(tree):
    fitted = rules.effective(tree[0])

    assert {rule for rule, _ in rules.violations(fitted)} <= {Rule.LIMIT_WITHIN_ANCESTOR}
    assert all(fitted[pk].guarantee <= share.guarantee for pk, share in tree[0].items())
    assert rules.effective(fitted) == fitted
    assert rules.violations(tree[0]) or fitted == tree[0]


@given(trees(), st.lists(st.tuples(st.integers(0, 6), st.integers(1, 6))))
def test_whatever_others_are_admitted_a_guarantee_is_there_for_its_holder(tree, creates):
    shares, usage = rules.effective(tree[0]), []
    parents = {pk for share in shares.values() for pk in share.lineage[:-1]}
    for pk, amount in creates:
        if pk in shares and admits(shares, usage, shares[pk].lineage, amount):
            usage.append((shares[pk].lineage, amount))
    counted = rules.counts(shares, usage)
    for pk in shares.keys() - parents:
        room = rules.room(shares[pk].lineage, shares, counted)
        assert room is None or room[0] >= shares[pk].guarantee - counted[pk].used


def test_a_sibling_gets_what_is_not_guaranteed_and_no_more():
    shares = {0: Share((0,), 10), 1: Share((0, 1), None, 6), 2: Share((0, 2))}

    assert rules.room((0, 2), shares, rules.counts(shares, [])) == (4, 0)
    assert rules.room((0, 1), shares, rules.counts(shares, [((0, 2), 4)])) == (6, 0)


def test_only_a_violation_that_an_edit_makes_or_worsens_counts():
    def child_at(limit):
        return {0: Share((0,), 4), 1: Share((0, 1), limit)}

    assert rules.worsened(child_at(8), child_at(6)) == []
    assert rules.worsened(child_at(8), child_at(9)) == [(Rule.LIMIT_WITHIN_ANCESTOR, 1)]
