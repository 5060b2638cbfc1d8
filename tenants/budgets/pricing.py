"""From usage records to the quantities and cents of statement lines. Pure, and in whole numbers throughout."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple

import orjson

from tenants.budgets import calendar, funding, prices
from tenants.budgets.funding import Purses, Share
from tenants.budgets.models import Treatment
from tenants.budgets.money import apportion, half_up
from tenants.budgets.prices import RateCard
from tenants.budgets.sightings import parse_size

# By node: from when, until when and by which tenant it was held, in order.
Holders = Mapping[str, Sequence[Sequence[int]]]
Record = tuple[str, bool, str, int, int]  # node, guest, size, starts, ends
HELD, GUEST, UNPRICED = Treatment.HELD.value, Treatment.GUEST.value, Treatment.UNPRICED.value
MOST_DAYS = 31


class Key(NamedTuple):
    """What the use on one line has in common, besides its place."""

    period: date
    resource: str
    price: Decimal | None
    funding: str  # its shares, or why it costs nothing


def numbers(text: str) -> list[int]:
    return list(map(int, text.split()))


def shares_of(key: Key) -> list[Share]:
    return [Share(None)] if key.price is None else [Share(*share) for share in orjson.loads(key.funding)]


def treatment_of(key: Key, share: Share) -> str:
    if key.price is None:
        return key.funding
    return Treatment.GRANT if share.grant else Treatment.FALLBACK if share.account else Treatment.UNFUNDED


def daily_cents(key: Key, used: Sequence[int], shares: Sequence[Share]) -> list[list[int]]:
    """For each share, by day. Running totals are rounded, so a line is rounded once and its days add up to it."""
    numerator, denominator = prices.tariff(key.resource, key.price or Decimal(0))
    totals = [half_up(so_far * numerator, denominator) for so_far in accumulate(used, initial=0)]
    weights = [share.weight for share in shares]
    parts = {total: apportion(total, weights) for total in set(totals)}
    columns = zip(*(parts[total] for total in totals), strict=True)
    return [[after - before for before, after in pairwise(column)] for column in columns]


class Terms:
    """Everything that decides what use costs in one place and stretch of time, and who pays for it."""

    def __init__(
        self, lineage: Sequence[int], since: int, until: int, card: RateCard, purses: Purses, holders: Holders
    ) -> None:
        self._lineage, self._card, self._purses, self._holders = lineage, card, purses, holders
        self._since, self._until = since, until
        changes = card.changes().union(*(purses[pk].changes() for pk in lineage if pk in purses))
        changes.update(map(calendar.start_of, calendar.days(calendar.day_of(since), calendar.day_of(until))))
        # Between two neighbouring cuts, the day, the rates and the funding stay the same.
        self._cuts = [since, *sorted(at for at in changes if since < at < until), until]
        self._slots: dict[int, tuple[date, int, str]] = {}

    def _pieces(self, node: str, starts: int, ends: int) -> Iterator[tuple[str, int, int]]:
        for held_from, held_until, holder in self._holders[node]:
            if held_from < ends and held_until > starts and holder in self._lineage:
                yield "", starts, held_from
                yield HELD, max(starts, held_from), min(ends, held_until)
                starts = held_until
        yield "", starts, ends

    def _slot(self, index: int) -> tuple[date, int, str]:
        if index not in self._slots:
            day = calendar.day_of(at := self._cuts[index])
            shares = [tuple(share) for share in funding.funding(self._purses, self._lineage, at)]
            self._slots[index] = day.replace(day=1), day.day - 1, orjson.dumps(shares).decode()
        return self._slots[index]

    def steady_until(self, running: Iterable[Record]) -> int:
        """The first second at which the terms of these records change, or one of them begins and needs its lines."""
        edges = [self._cuts[1]]
        for node, _, _, starts, _ in running:
            edges += [starts, *(at for held in self._holders.get(node, ()) for at in held[:2] if at > self._since)]
        return min(at for at in edges if at >= self._since)

    def measure(self, records: Iterable[Record]) -> dict[Key, list[int]]:
        """Units times seconds, for each day of each line."""
        cuts, since, until, holders = self._cuts, self._since, self._until, self._holders
        tally: dict[tuple[str, str], dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for node, guest, size, began, ended in records:
            began, ended = max(began, since), min(ended, until)
            whole = guest or node not in holders
            for free, starts, ends in (
                ((GUEST if guest else "", began, ended),) if whole else self._pieces(node, began, ended)
            ):
                index, at = bisect_right(cuts, starts), starts
                while at < ends:
                    stop = min(ends, cuts[index])
                    for resource, amount in parse_size(size):
                        tally[free, resource][index - 1] += amount * (stop - at)
                    index, at = index + 1, stop
        lines: dict[Key, list[int]] = defaultdict(lambda: [0] * MOST_DAYS)
        for (free, resource), slots in tally.items():
            for index, used in slots.items():
                period, day, shares = self._slot(index)
                price = None if free else self._card.price(resource, cuts[index])
                lines[Key(period, resource, price, free or (UNPRICED if price is None else shares))][day] += used
        return lines
