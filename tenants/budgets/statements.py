"""A month's statement as one reader sees it: its lines, their sums, and the pods behind a line."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, Sum

from tenants.budgets import calendar, closing, prices, purses, rights, subtotals
from tenants.budgets.calendar import FOREVER
from tenants.budgets.models import PAID, UNMETERED, Entry, Level, Line, Subtotal, Usage
from tenants.budgets.money import ZERO
from tenants.budgets.pricing import Key, Terms, numbers
from tenants.budgets.sightings import parse_size
from tenants.org.access import Actor
from tenants.org.errors import NotFound
from tenants.org.models import Tenant, lineage_of
from tenants.quota import resources

GROUPINGS = ("tenant", "namespace", "resource", "grant", "day")


def _within(levels: Collection[int] | None) -> Q:
    """`rights.history` for lines, which are too many to search by their paths."""
    return Q() if levels is None else Q(place__in=Level.objects.filter(tenant_id__in=levels).values("place"))


def lines_in_full(actor: Actor) -> QuerySet[Line]:
    """Of every month, with what `behind` needs."""
    return Line.objects.filter(rights.history(actor)).select_related("place__meter")


def totals_by_month(actor: Actor) -> dict[date, Decimal]:
    """Of metered use."""
    levels = rights.branches(actor)
    rows = Subtotal.objects.filter(by="treatment") if levels is None else Line.objects.filter(_within(levels))
    return dict(rows.exclude(amount=None).values_list("month").annotate(Sum("amount")))


class Totals(NamedTuple):
    """Costs are positive."""

    grants: Decimal
    fallback: Decimal
    unfunded: Decimal
    other: Decimal  # purchases, leases and corrections, less income

    @property
    def use(self) -> Decimal:
        return self.grants + self.fallback + self.unfunded

    @property
    def total(self) -> Decimal:
        return self.use + self.other


class Cost(NamedTuple):
    key: str  # what to narrow the statement by, to see its lines
    label: str
    amount: Decimal | None


@dataclass
class Statement:
    """The filters only narrow what the actor may see, so they need no checks of their own."""

    actor: Actor
    month: closing.Month
    under: Tenant | None = None
    tenant: int | None = None
    grant: int | None = None
    namespace: str = ""
    resource: str = ""

    @classmethod
    def of(cls, actor: Actor, month_id: int, now: datetime, **filters: Any) -> "Statement":
        if (first_day := calendar.month_by_id(month_id)) > calendar.month_of(now):
            raise NotFound("That month has not begun.")
        return cls(actor, closing.month(first_day, now), **filters)

    @cached_property
    def _narrowed(self) -> QuerySet[Line] | None:
        """None if it is all of the month's lines."""
        given = {"tenant_id": self.tenant, "grant": self.grant, "namespace": self.namespace, "resource": self.resource}
        under = [self.under.pk] if self.under and self.under.parent_id else None
        which = _within(rights.branches(self.actor)) & _within(under) & Q(**{k: v for k, v in given.items() if v})
        return Line.objects.filter(which, month=self.month.first_day) if which else None

    @property
    def lines(self) -> QuerySet[Line]:
        rows = Line.objects.filter(month=self.month.first_day) if self._narrowed is None else self._narrowed
        rows = rows.defer("used", "daily")
        return rows.order_by("tenant_name", "namespace", "period", "resource", "price", "funding", "position", "pk")

    @property
    def entries(self) -> QuerySet[Entry]:
        """What was not metered: purchases, leases and corrections."""
        first = self.month.first_day
        rows = Entry.objects.filter(
            rights.history(self.actor),
            Q(path__contains=f"/{self.under.pk}/") if self.under else Q(),
            Q(path__endswith=f"/{self.tenant}/") if self.tenant else Q(),
            Q(grant=self.grant) if self.grant else Q(),
            kind__in=UNMETERED,
            day__gte=first,
            day__lt=calendar.next_month(first),
        )
        return rows.none() if self.namespace or self.resource else rows.order_by("day", "pk")

    def narrowed_to(self) -> list[str]:
        """The filters in words. Names come from the lines, which is where the actor may see them."""
        names = self.lines.values_list("tenant_name", "paid_by").first() if self.tenant or self.grant else None
        tenant, grant = names or (f"tenant {self.tenant}", f"grant {self.grant}")
        said = {
            f"{self.under} and below": self.under,
            tenant: self.tenant,
            f"paid by {grant}": self.grant,
            f"namespace {self.namespace}": self.namespace,
            resources.title(self.resource): self.resource,
        }
        return [words for words, applies in said.items() if applies]

    def totals(self) -> Totals:
        use = {group.key: group.amount for group in subtotals.of(self.month.first_day, self._narrowed, "treatment")}
        grants, fallback, unfunded = (use.get(treatment) or ZERO for treatment in PAID)
        return Totals(grants, fallback, unfunded, ZERO - (self.entries.aggregate(total=Sum("amount"))["total"] or ZERO))

    def review(self, now: datetime) -> closing.Review:
        return closing.review(self._narrowed, self.month.first_day, now)

    def costs(self, by: str, part: slice = slice(None)) -> list[Cost]:
        """Of metered use, largest first, or by day in order. An amount of None is use with no rate."""
        if by == "day":
            return self._by_day()[part]
        return [
            Cost(
                "" if key.startswith(subtotals.ACCOUNT) else key,
                resources.title(label) if by == "resource" else label or "Unfunded",
                amount,
            )
            for key, label, amount, _ in subtotals.of(self.month.first_day, self._narrowed, by, part)
        ]

    def _by_day(self) -> list[Cost]:
        first = self.month.first_day
        sums = subtotals.by_day(first, self._narrowed)
        days = calendar.days(first, calendar.next_month(first) - calendar.DAY) if sums else ()
        found = [Cost(str(day), calendar.written(day), sums.get(str(day), ZERO)) for day in days]
        return [*found, Cost("", "Late data for closed months", late)] if (late := sums.get(subtotals.LATE)) else found


class Behind(NamedTuple):
    """One stretch of a pod or claim, and its part of a line."""

    id: int
    uid: str
    name: str
    node: str
    resource: str
    requested: int
    starts_at: datetime
    ends_at: datetime | None
    hours: float
    amount: Decimal | None  # to four places: only a line is rounded to the cent


def behind(line: Line, after: int, most: int) -> list[Behind]:
    """The records that make up a line, in the order that they were made, from the id after `after`."""
    return list(islice(_behind(line, after), most))


def _behind(line: Line, after: int) -> Iterator[Behind]:
    days = [line.period + index * calendar.DAY for index, used in enumerate(numbers(line.used)) if used]
    since, until = calendar.start_of(days[0]), calendar.start_of(days[-1] + calendar.DAY)
    place, lineage = line.place, lineage_of(line.path)
    terms = Terms(lineage, since, until, prices.RateCard.of(line.cluster), purses.load(lineage)[0], place.meter.holders)
    key = Key(line.period, line.resource, line.price, line.funding)
    rows = Usage.objects.filter(place=place, pk__gt=after, ends__gt=since, starts__lt=until)
    for row in rows.filter(size__contains=f"{line.resource}=").order_by("pk").iterator(200):
        running = row.ends == FOREVER
        record = row.node, row.guest, row.size, row.starts, (place.charged_until or 0) if running else row.ends
        if used := sum(terms.measure([record]).get(key, ())):
            per_hour = prices.per_hour(line.resource)
            amount = None if line.price is None else round(line.price * used * line.percent / 100 / per_hour, 4)
            times = calendar.moment(row.starts), None if running else calendar.moment(row.ends)
            requested = dict(parse_size(row.size))[line.resource]
            yield Behind(row.pk, row.uid, row.name, row.node, line.resource, requested, *times, used / per_hour, amount)
