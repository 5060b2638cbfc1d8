"""What is stored about money.

History names tenants by the `path` that they had, and clusters and namespaces by name, so it outlives all three.
"""

from datetime import date
from decimal import Decimal
from typing import Any, ClassVar, NoReturn

from django.db import models
from django.db.models import F, Q, Value
from django.db.models.deletion import Collector
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from tenants.budgets import calendar
from tenants.budgets.money import PRICE_PLACES, ZERO, ExactField
from tenants.org.models import Tenant


def protect_while_open(collector: Collector, field: Any, grants: Any, using: str) -> None:
    if still_open := grants.filter(closed_at=None, ends_on__gte=calendar.day_of(timezone.now())):
        raise models.ProtectedError("A tenant with open grants cannot be deleted.", still_open)
    models.SET_NULL(collector, field, grants, using)


class Grant(models.Model):
    tenant = models.ForeignKey(Tenant, null=True, on_delete=protect_while_open, related_name="grants")
    holder = models.BigIntegerField(db_index=True, help_text="The tenant's id, kept after the tenant is deleted.")
    path = models.CharField(max_length=400, help_text="The tenant's path when the grant was made.")
    source = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="allocations")
    name = models.CharField(max_length=100)
    funder = models.CharField(max_length=100, blank=True)
    reference = models.CharField(max_length=100, blank=True)
    starts_on = models.DateField()
    ends_on = models.DateField(help_text="Inclusive.")
    first_ends_on = models.DateField(help_text="Before any extension. Of a tenant's grants, the soonest pays first.")
    hardware_only = models.BooleanField(default=False)
    warn_only = models.BooleanField(default=False, help_text="Running out refuses nothing.")
    created_at = models.DateTimeField(default=timezone.now)
    pays_from = models.BigIntegerField(help_text="Its start, or the end of the months that were closed before it.")
    closed_at = models.DateTimeField(null=True)
    void = models.BooleanField(default=False, help_text="Closed before it paid for anything: it makes no payer.")

    # Sums of its journal, kept so that a list of grants is one query.
    amount = ExactField(default=ZERO)
    earned = ExactField(default=ZERO)
    allocated = ExactField(default=ZERO)
    spent = ExactField(default=ZERO)
    committed = ExactField(default=ZERO)

    has_run_out = models.BooleanField(default=False, help_text="It has a pause with no end.")
    warned_at_percent = models.PositiveSmallIntegerField(default=0)
    warn_on = models.DateField(null=True, db_index=True, help_text="When its people next hear that it ends.")

    class Meta:
        verbose_name_plural = "open grants"  # the only ones that a refusal names
        indexes = [models.Index(fields=["-has_run_out", "ends_on", "id"])]

    def __str__(self) -> str:
        return self.name

    @property
    def budget(self) -> Decimal:
        """What is its own to spend."""
        return self.amount + self.earned - self.allocated

    @property
    def available(self) -> Decimal:
        return self.budget - self.spent - self.committed

    @property
    def percent_used(self) -> int:
        return max(0, int(100 * (self.spent + self.committed) / self.budget)) if self.budget > 0 else 100

    @property
    def pays_until(self) -> int:
        """Exclusive."""
        end = calendar.start_of(self.ends_on + calendar.DAY)
        return min(end, calendar.second(self.closed_at)) if self.closed_at else end

    def state_on(self, today: date) -> str:
        if self.closed_at or today > self.ends_on:
            return "closed" if self.closed_at else "ended"
        return "upcoming" if today < self.starts_on else "exhausted" if self.has_run_out else "active"

    @property
    def state(self) -> str:
        return self.state_on(calendar.day_of(timezone.now()))


class Pause(models.Model):
    """A time in which a grant had nothing to pay with, so that another of its tenant's went first."""

    grant = models.ForeignKey(Grant, on_delete=models.CASCADE, related_name="pauses")
    starts = models.BigIntegerField()
    ends = models.BigIntegerField(default=calendar.FOREVER)
    is_lapse = models.BooleanField(default=False, help_text="It had ended, and was extended afterwards.")


class Split(models.Model):
    """How a tenant's costs are shared from a moment until its next split."""

    holder = models.BigIntegerField(help_text="The tenant's id.")
    starts_at = models.DateTimeField()
    shares = models.JSONField(help_text="Pairs of a grant's id and hundredths of a percent. None: one grant at a time.")
    fallback = models.CharField(max_length=100, blank=True, help_text="An account that takes what no grant can.")

    class Meta:
        constraints = [models.UniqueConstraint("holder", "starts_at", name="one_split_at_a_time")]


class Rate(models.Model):
    """In force until the next one for the same cluster and resource."""

    cluster = models.CharField(max_length=63)
    resource = models.CharField(max_length=200)
    price_per_hour = ExactField(places=PRICE_PLACES)
    starts_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("cluster", "resource", "starts_at", name="one_rate_at_a_time")]


class Kind(models.TextChoices):
    AWARD = "award", "Award"
    AMENDMENT = "amendment", "Amendment"
    ALLOCATION = "allocation", "Sub-allocation"
    USAGE = "usage", "Use"
    PURCHASE = "purchase", "Purchase"
    COMMITMENT = "commitment", "Commitment"
    LEASE = "lease", "Lease"
    INCOME = "income", "Lease income"
    CORRECTION = "correction", "Correction"


# These are on statements, beside the lines for use.
UNMETERED = (Kind.PURCHASE, Kind.LEASE, Kind.CORRECTION, Kind.INCOME)


class AppendOnly(models.QuerySet["Entry"]):
    def update(self, **changes: Any) -> NoReturn:
        raise TypeError("The journal is append-only: post a correction.")

    def delete(self) -> NoReturn:
        raise TypeError("The journal is append-only: post a correction.")


class Pending(models.Manager["Entry"]):
    def get_queryset(self) -> models.QuerySet["Entry"]:
        return super().get_queryset().filter(posted_at=None)


class Entry(models.Model):
    """A line of the journal. A day's use gathers in one pending entry; once posted, an entry never changes."""

    grant = models.ForeignKey(Grant, null=True, on_delete=models.PROTECT, related_name="entries", db_index=False)
    paid_by = models.CharField(max_length=100, blank=True, help_text="The grant's name then, or a fallback account.")
    grant_reference = models.CharField(max_length=100, blank=True)
    path = models.CharField(max_length=400, blank=True, help_text="Of the tenant that it concerns. Unset for use.")
    tenant_name = models.CharField(max_length=100, blank=True)
    kind = models.CharField(max_length=20, choices=Kind)
    amount = ExactField(help_text="What it adds to the grant's available funds: a charge is negative.")
    day = models.DateField(help_text="The day that it counts for.")
    note = models.TextField(blank=True)
    reference = models.CharField(max_length=100, blank=True)
    actor = models.CharField(max_length=254, default="Tenure")
    posted_at = models.DateTimeField(null=True, default=timezone.now)

    objects = AppendOnly.as_manager()
    pending: ClassVar[Pending] = Pending()

    class Meta:
        indexes = [
            models.Index(fields=["grant", "day"]),
            models.Index(fields=["kind", "day"]),
            models.Index(fields=["reference"]),
            models.Index(fields=["day"], condition=Q(posted_at=None), name="entry_pending"),
        ]

    def save(self, *args: Any, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("The journal is append-only: post a correction.")
        super().save(*args, **options)

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError("The journal is append-only: post a correction.")


class Meter(models.Model):
    """The watch of one kind of object on one cluster."""

    cluster = models.CharField(max_length=63)
    kind = models.CharField(max_length=30)
    seen_until = models.BigIntegerField(help_text="What is still running is charged up to here, and no further.")
    booked_until = models.BigIntegerField(default=0, help_text="Balances include its places' paces up to here.")
    reader = models.CharField(max_length=16, blank=True, help_text="The one observer that may write.")
    holders = models.JSONField(default=dict, help_text="Who held which node, as last told: it outlives the cluster.")

    class Meta:
        constraints = [models.UniqueConstraint("cluster", "kind", name="meter_once")]


class Gap(models.Model):
    """A time in which a meter was blind. What both began and vanished within it is not known."""

    meter = models.ForeignKey(Meter, on_delete=models.CASCADE, related_name="gaps")
    starts = models.BigIntegerField()
    ends = models.BigIntegerField()
    lost = models.PositiveIntegerField(help_text="Objects that vanished in it. They are charged up to its start.")


class Places(models.QuerySet["Place"]):
    def under(self, tenant_id: int) -> "Places":
        return self.filter(path__contains=f"/{tenant_id}/")

    def redo(self, since: int) -> None:
        """Have their use priced again from a moment on. The caller holds the tree lock."""
        at = Value(since, models.BigIntegerField())
        self.update(redo_from=Least(Coalesce("redo_from", at), at), touches=F("touches") + 1)


class Place(models.Model):
    """A namespace, for as long as it had one position in the tree. Charging works a place at a time."""

    meter = models.ForeignKey(Meter, on_delete=models.PROTECT, related_name="places")
    namespace = models.CharField(max_length=63)
    path = models.CharField(max_length=400)
    tenant_name = models.CharField(max_length=100)
    since = models.BigIntegerField(help_text="Nothing was used there before this.")
    redo_from = models.BigIntegerField(null=True, db_index=True)
    charged_until = models.BigIntegerField(null=True, db_index=True, help_text="Of its lines, while something runs.")
    steady_until = models.BigIntegerField(null=True, db_index=True, help_text="When the clock ends its pace.")
    pace = models.JSONField(null=True, help_text="How its lines grow meanwhile, if a grant pays for them.")
    touches = models.BigIntegerField(default=0, help_text="Counts the calls of `redo`.")
    charges = models.BigIntegerField(default=0, help_text="Counts the times that its lines were written.")

    objects = Places.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("meter", "namespace", "path", name="place_once")]


class Level(models.Model):
    """One tenant on the path of a place that has been charged. It finds a branch's lines without reading the others."""

    tenant_id = models.BigIntegerField()
    place = models.ForeignKey(Place, on_delete=models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint("tenant_id", "place", name="level_once")]


class Usage(models.Model):
    """A stretch of one pod's or claim's life in which its size and place stayed the same."""

    place = models.ForeignKey(Place, on_delete=models.PROTECT, related_name="+", db_index=False)
    uid = models.CharField(max_length=64, db_index=True)
    name = models.CharField(max_length=253)
    node = models.CharField(max_length=253, blank=True)
    guest = models.BooleanField(default=False)
    size = models.TextField(help_text="As `cpu=500,memory=1024`, in the quota's units.")
    starts = models.BigIntegerField()
    ends = models.BigIntegerField(default=calendar.FOREVER)
    final = models.BooleanField(default=False, help_text="The object's end was seen, so nothing can follow.")

    class Meta:
        indexes = [models.Index(fields=["place", "ends"])]


class Treatment(models.TextChoices):
    GRANT = "grant", "Charged to a grant"
    FALLBACK = "fallback", "Charged to a fallback account"
    UNFUNDED = "unfunded", "Unfunded"
    UNPRICED = "unpriced", "Unpriced"
    HELD = "held", "Free: on held nodes"
    GUEST = "guest", "Free: as a guest"


PAID = (Treatment.GRANT, Treatment.FALLBACK, Treatment.UNFUNDED)


class Line(models.Model):
    """A line of a statement: one place's use of one resource at one price. A split gives a row to each share."""

    month = models.DateField(help_text="Of the statement.")
    period = models.DateField(help_text="The month of the use. It is earlier in a correction for late data.")
    place = models.ForeignKey(Place, on_delete=models.PROTECT, related_name="+", db_index=False)
    cluster = models.CharField(max_length=63)
    namespace = models.CharField(max_length=63)
    path = models.CharField(max_length=400)
    tenant_id = models.BigIntegerField()
    tenant_name = models.CharField(max_length=100)
    resource = models.CharField(max_length=300)
    price = ExactField(places=PRICE_PLACES, null=True)
    funding = models.TextField(help_text="All the shares, as text. Rows that agree up to here are rounded as one.")
    position = models.PositiveSmallIntegerField(help_text="Among those shares.")
    treatment = models.CharField(max_length=10, choices=Treatment)
    grant = models.ForeignKey(Grant, null=True, on_delete=models.PROTECT, related_name="lines", db_index=False)
    paid_by = models.CharField(max_length=100, blank=True, help_text="The grant's name, or the fallback account.")
    grant_reference = models.CharField(max_length=100, blank=True)
    percent = ExactField()
    hours = models.FloatField(help_text="Core-, GiB- or device-hours before the split. For showing: `used` is exact.")
    amount = ExactField(null=True, help_text="Unset where there is no rate.")
    used = models.TextField(help_text="The quota's units times seconds, for each day of the period, with spaces.")
    daily = models.TextField(help_text="The amount in cents, shared over those days, with spaces.")

    class Meta:
        indexes = [
            models.Index(fields=["place", "period"]),
            models.Index(fields=["month", "id"]),
            models.Index(fields=["month", "tenant_name", "namespace"]),
            models.Index(fields=["tenant_id", "month"]),
            models.Index(fields=["namespace", "month"]),
            models.Index(fields=["grant", "month"]),
        ]

    @property
    def is_late(self) -> bool:
        return self.period != self.month


class Subtotal(models.Model):
    """The sum of all of a month's lines that have one thing in common, written together with them."""

    month = models.DateField()
    by = models.CharField(max_length=10)
    key = models.CharField(max_length=400)
    label = models.CharField(max_length=300)
    lines = models.IntegerField()
    priced = models.IntegerField(help_text="How many of those lines have an amount.")
    amount = ExactField()
    hours = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint("by", "month", "key", name="subtotal_once")]
        indexes = [models.Index(fields=["by", "month", "-amount", "label", "key"])]


class Closing(models.Model):
    """A month that someone has closed. Until `closed_at` is set, a worker is pricing it for the last time."""

    month = models.DateField(unique=True)
    actor = models.CharField(max_length=254)
    closed_at = models.DateTimeField(null=True)
    currency = models.CharField(max_length=10)
    time_zone = models.CharField(max_length=64)
