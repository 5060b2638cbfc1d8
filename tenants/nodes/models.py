"""What is stored about nodes and leases."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.nodes import rules
from tenants.org.models import Tenant, User


class Node(models.Model):
    """Known by its name, so one that is deleted and registers again keeps its owner."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="nodes")
    name = models.CharField(max_length=253)

    # What it says of itself. Read, and never written.
    present = models.BooleanField(default=True)
    ready = models.BooleanField(default=False)
    cordoned = models.BooleanField(default=False)
    allocatable = models.JSONField(default=dict, help_text="By resource, in the quota's integer units.")
    own_labels = models.JSONField(default=dict)
    own_taints = models.JSONField(default=list)

    # What an operator decided.
    owner = models.ForeignKey(Tenant, null=True, on_delete=models.PROTECT, related_name="nodes")
    asset_tag = models.CharField(max_length=100, blank=True)
    warranty_until = models.DateField(null=True)
    admin_labels = models.JSONField(default=dict, help_text="Without their prefix, admin.tenure.internal/.")

    # What its owner decided.
    lend_when_idle = models.BooleanField(default=False)
    offered = models.BooleanField(default=False)
    offer_note = models.CharField(max_length=200, blank=True)
    price_per_hour = models.DecimalField(max_digits=12, decimal_places=4, default=Decimal(0))

    # What workers did.
    marks = models.JSONField(default=dict, help_text="The labels that they last gave it.")
    stayers = models.JSONField(
        null=True, default=list, help_text="UIDs of pods that were there before its owner. Null until it is looked at."
    )
    error = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, db_index=True, help_text="When a worker must next look at it.")

    class Meta:
        constraints = [models.UniqueConstraint("cluster", "name", name="node_name_in_cluster")]

    def __str__(self) -> str:
        return self.name


class Decision(models.TextChoices):
    REQUESTED = "requested"
    APPROVED = "approved"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


LEASE_STATES = ("requested", "approved", "starting", "active", "returning", "ended", "rejected", "cancelled")


class Leases(models.QuerySet["Lease"]):
    def live(self) -> "Leases":
        """Approved, and not yet seen to be over."""
        return self.filter(decision=Decision.APPROVED, ended_at=None)

    def unfinished(self) -> "Leases":
        return self.filter(Q(decision=Decision.REQUESTED) | Q(decision=Decision.APPROVED, ended_at=None))


def protect_unfinished(collector: Any, field: Any, leases: Any, using: str) -> None:
    """A party to a lease can be deleted once it is over. The other party keeps the record."""
    if unfinished := Lease.objects.filter(pk__in=leases.values("pk")).unfinished():
        raise models.ProtectedError("A lease is not over.", set(unfinished))
    models.SET_NULL(collector, field, leases, using)


class Lease(models.Model):
    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="leases")
    nodes = models.ManyToManyField(Node, related_name="leases")
    lender = models.ForeignKey(Tenant, null=True, on_delete=protect_unfinished, related_name="leases_out")
    borrower = models.ForeignKey(Tenant, null=True, on_delete=protect_unfinished, related_name="leases_in")
    reason = models.TextField(blank=True)
    requester = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    from_lender = models.BooleanField(default=False, help_text="The owner proposed it, so the borrower answers.")
    names_lender = models.BooleanField(
        default=False, help_text="The owner offered, proposed or approved it. Asking alone does not reveal an owner."
    )
    created_at = models.DateTimeField(default=timezone.now)

    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(help_text="The deadline for giving the nodes back. A recall brings it forward.")
    notice_seconds = models.PositiveIntegerField()
    price_per_hour = models.DecimalField(
        max_digits=16, decimal_places=4, default=Decimal(0), help_text="For all its nodes together."
    )
    decision = models.CharField(max_length=10, choices=Decision, default=Decision.REQUESTED, db_index=True)
    answer = models.TextField(blank=True)
    wanted_until = models.DateTimeField(null=True, help_text="An extension that the borrower has asked for.")
    cut_short_at = models.DateTimeField(null=True, help_text="When it was recalled or given back.")
    reminded_of = models.DateTimeField(null=True, help_text="The last start or end that both sides were told of.")

    # What workers saw: when the pods of the side that had to leave were gone.
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    objects = Leases.as_manager()

    def __str__(self) -> str:
        return f"lease {self.pk}"

    @property
    def terms(self) -> rules.Terms:
        dates = self.starts_at, self.ends_at, self.notice_seconds, self.cut_short_at, self.started_at, self.ended_at
        return rules.Terms(self.pk, self.borrower_id or 0, *dates)

    def state_at(self, now: datetime) -> str:
        if self.decision == Decision.APPROVED:
            return self.terms.state(now)
        return (
            Decision.CANCELLED.value if self.decision == Decision.REQUESTED and now >= self.ends_at else self.decision
        )

    @property
    def state(self) -> str:
        return self.state_at(timezone.now())


class Holding(models.Model):
    """Who held a node, and from when until when. Money is worked out from it, so it outlives the tenant."""

    node = models.ForeignKey(Node, on_delete=models.CASCADE, related_name="holdings")
    holder_id = models.BigIntegerField()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True)


class NodeDay(models.Model):
    """How an owned node spent a day, in seconds. Time in which the observer was blind is in none of them."""

    node = models.ForeignKey(Node, on_delete=models.CASCADE, related_name="days")
    day = models.DateField()
    owner = models.FloatField(default=0)
    borrower = models.FloatField(default=0)
    guest = models.FloatField(default=0)
    idle = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("node", "day", name="node_day_once")]


class Steering(models.Model):
    """The subtrees of a cluster whose namespaces were last labelled for the placement webhook."""

    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="+")
    tops = models.JSONField(default=dict, help_text="The label's value, by tenant id.")
