"""What is stored about quota."""

from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.org.models import Tenant, User
from tenants.quota.resources import USUAL, scoped


class Source(models.TextChoices):
    DELEGATED = "delegated", "Delegated"
    BOOST = "boost", "Boost"
    NODE = "node", "Owned node"
    LEASE_IN = "lease-in", "Leased in"
    LEASE_OUT = "lease-out", "Leased out"
    BELOW = "held-below", "Nodes held by sub-tenants"


class Allocations(models.QuerySet["Allocation"]):
    def in_force(self, now: datetime) -> "Allocations":
        return self.filter(Q(starts_at=None) | Q(starts_at__lte=now), Q(ends_at=None) | Q(ends_at__gt=now))


class Allocation(models.Model):
    """One dated part of a tenant's quota. Other sources add to the delegated limit, but leave an unset one unset."""

    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="allocations")
    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="+")
    resource = models.CharField(max_length=200)
    priority_class = models.CharField(max_length=253, blank=True)
    source = models.CharField(max_length=20, choices=Source, default=Source.DELEGATED)
    limit = models.BigIntegerField(null=True)
    guarantee = models.BigIntegerField(default=0)
    starts_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True, db_index=True)
    note = models.CharField(max_length=200, blank=True, help_text="Shown to everyone at or below the tenant.")

    objects = Allocations.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "cluster", "resource", "priority_class"],
                condition=Q(source=Source.DELEGATED),
                name="delegated_once",
            )
        ]
        indexes = [
            models.Index(
                fields=["cluster"],
                condition=~Q(resource__in=sorted(USUAL), priority_class=""),
                name="allocation_unusual",
            )
        ]

    @property
    def key(self) -> str:
        return scoped(self.resource, self.priority_class)


class ChildDefault(models.Model):
    """What each new child of a tenant is delegated."""

    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="child_defaults")
    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="+")
    resource = models.CharField(max_length=200)
    limit = models.BigIntegerField(null=True)
    guarantee = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("tenant", "cluster", "resource", name="child_default_once")]


class RequestState(models.TextChoices):
    OPEN = "open", "Open"
    APPROVED = "approved", "Approved"
    DENIED = "denied", "Denied"
    WITHDRAWN = "withdrawn", "Withdrawn"


class QuotaRequest(models.Model):
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="requests")
    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="+")
    priority_class = models.CharField(max_length=253, blank=True)
    quota = models.JSONField(help_text="The new totals, by resource and then `limit` or `guarantee`, as integers.")
    until = models.DateTimeField(null=True, help_text="Set for a boost, which lapses by itself.")
    reason = models.TextField()
    requester = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=20, choices=RequestState, default=RequestState.OPEN, db_index=True)
    passed = models.JSONField(default=list, help_text="Each passing up: `tenant` (an id), `by`, `note`.")
    granted = models.JSONField(null=True, help_text="Like `quota`.")
    answer = models.TextField(blank=True)
    decided_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    decided_at = models.DateTimeField(null=True)
    warned = models.BooleanField(default=False, help_text="The requester has been told that the boost ends soon.")


class Sample(models.Model):
    """What was in use from `at` until the next sample. Only changes are stored."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="+")
    at = models.DateTimeField()
    used = models.JSONField()

    class Meta:
        abstract = True


class UsageSample(Sample):
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "cluster", "at"], name="sampled_once")]


class NamespaceSample(Sample):
    namespace = models.ForeignKey("namespaces.Namespace", on_delete=models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "cluster", "at"], name="namespace_sampled_once")]
