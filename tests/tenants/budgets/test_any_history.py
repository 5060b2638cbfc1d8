"""However a history is cut, ordered, repeated and charged, it gives the statements that plain arithmetic gives."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import floor

from django.db import transaction
from django.db.models import Sum
from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.budgets import pricing, splits
from tenants.budgets.models import Line
from tenants.budgets.sightings import Sighting
from tenants.org.access import SYSTEM
from tests.tenants.budgets.books import berlin, second

# Four days, in which the clocks change, a month and a grant end, a rate rises, a split starts and a node changes hands.
START, APRIL, RISE, SPLIT = map(second, ("2026-03-29", "2026-04-01", "2026-03-30 07:13:09", "2026-03-31 12:00:01"))
END, HELD = second("2026-04-02"), (second("2026-03-29 20:00:07"), second("2026-03-30 09:00"))
moments = st.integers(START, END) | st.sampled_from([APRIL, APRIL - 1, RISE, SPLIT, *HELD])
pods = st.tuples(
    st.sampled_from(["vision", "optics", "history"]),
    st.sampled_from(["shared", "owned"]),
    st.lists(moments, min_size=2, max_size=4, unique=True).map(sorted),  # its start, resizes and end
    st.lists(st.integers(1, 64_000), min_size=3, max_size=3),
)


def expected(history):
    """Cents by month, namespace, price and funding, worked out with none of the product's code."""
    exact = Counter()
    for namespace, node, times, sizes in history:
        cuts = sorted({*times, *(at for at in (APRIL, RISE, SPLIT, *HELD) if times[0] < at < times[-1])})
        for starts, ends in pairwise(cuts):
            if node == "owned" and namespace != "history" and HELD[0] <= starts < HELD[1]:
                continue
            price = Fraction("0.0371" if starts >= RISE else "0.02")
            cores = Fraction(sizes[sum(at <= starts for at in times) - 1], 1000)
            key = 3 + (starts >= APRIL), namespace, price, namespace == "vision" and starts >= SPLIT
            exact[key] += cores * price * (ends - starts) / 36
    totals = Counter()
    for (month, namespace, *_), cents in exact.items():
        totals[month, namespace] += floor(cents + Fraction(1, 2))
    return +totals


def told(history, data):
    """Each pod's sightings in their order, with more in between and parts told again, shuffled among the others'."""
    stories = []
    for number, (namespace, node, times, sizes) in enumerate(history):
        at = sorted({*times[:-1], *data.draw(st.lists(st.integers(times[0], times[-1] - 1), max_size=2))})
        identity = str(number), namespace, "pod", node, False
        story = [
            Sighting(*identity, f"cpu={sizes[sum(t <= now for t in times) - 1]}", times[0], None, now) for now in at
        ]
        story.append(story[-1]._replace(ends=times[-1], at=times[-1]))
        stories.append(story[: data.draw(st.integers(0, len(story)))] + story + story[data.draw(st.integers(0, 5)) :])
    order = data.draw(st.permutations([number for number, story in enumerate(stories) for _ in story]))
    return [stories[number].pop(0) for number in order]


def statements():
    return sorted(Line.objects.values_list("month", "namespace", "funding", "position", "used", "daily", "amount"))


def test_any_history_cut_and_replayed_in_any_order_gives_the_same_statements(books, campus):
    books.rate("cpu", "0.02")
    books.rate("cpu", "0.0371", "2026-03-30 07:13:09")
    grants = [books.grant(campus.physics, 10**6, ends="2026-03-31"), *(books.grant(campus.vision, 10**6) for _ in "ab")]
    shares = [(grants[1].pk, "33.33"), (grants[2].pk, "33.34")]
    starts_at = berlin("2026-03-31 12:00:01")
    splits.set_split(actor=SYSTEM, tenant=campus.vision, shares=shares, fallback="Overheads", starts_at=starts_at)
    books.holders = {"owned": [[*HELD, campus.physics.pk]]}

    @settings(max_examples=30)
    @given(st.lists(pods, min_size=1, max_size=4), st.data())
    def check(history, data):
        sightings, outcomes = told(history, data), []
        cuts = sorted(data.draw(st.sets(st.integers(1, len(sightings) - 1), max_size=4)))
        in_time_order = sorted(set(sightings), key=lambda seen: seen.at)
        for rounds in ([in_time_order], [sightings[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]):
            with transaction.atomic():
                books.clock.move_to(START)
                for part in rounds:
                    books.charge(*part)
                outcomes.append(statements())
                totals = Counter()
                for line in Line.objects.all():
                    assert sum(pricing.numbers(line.daily)) == line.amount * 100
                    totals[line.month.month, line.namespace] += line.amount * 100
                assert +totals == expected(history)
                for grant in grants:
                    assert books.figures(grant, "spent") == f"{grant.lines.aggregate(s=Sum('amount'))['s'] or 0:.2f}"
                transaction.set_rollback(True)
        assert outcomes[0] == outcomes[1]

    check()
