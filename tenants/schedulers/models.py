"""What is stored about a cluster's scheduler and its fairness."""

from django.db import models

from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace


class Scheduler(models.TextChoices):
    NONE = "", "None"
    YUNIKORN = "yunikorn", "YuniKorn"
    KUEUE = "kueue", "Kueue"


class Phase(models.TextChoices):
    NONE = "none", "Admission enforces"
    STARTING = "starting", "Starting"
    HANDING_OVER = "handing_over", "Handing over"
    QUEUEING = "queueing", "Queueing"
    LEAVING = "leaving", "Leaving"
    FAILING = "failing", "Failing"


class Pushed(models.Model):
    """How far workers have got with something that a cluster should hold."""

    wanted = models.PositiveBigIntegerField(default=1, help_text="Counts the changes that may need a push.")
    pushed = models.PositiveBigIntegerField(default=0)
    digest = models.CharField(max_length=64, blank=True, help_text="Of what was pushed. Unset: read the cluster again.")
    error = models.TextField(blank=True, help_text="Why the last push failed.")
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def in_sync(self) -> bool:
        return self.pushed >= self.wanted and not self.error


class Queueing(Pushed):
    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="+")

    # What an operator decided.
    scheduler = models.CharField(max_length=10, choices=Scheduler, blank=True)
    yunikorn_namespace = models.CharField(max_length=63, default="yunikorn")
    yunikorn_policy_group = models.CharField(max_length=63, default="queues")
    yunikorn_url = models.CharField(max_length=400, blank=True, help_text="Of its REST API.")

    # What workers and the observer found.
    holder = models.CharField(max_length=10, choices=Scheduler, blank=True, help_text="May hold queues of ours.")
    steering_since = models.DateTimeField(null=True, help_text="Set while new pods are sent to the holder's queues.")
    counted = models.BooleanField(default=False, help_text="Steering is proved, and `outside` has been counted since.")
    outside = models.JSONField(default=dict, help_text="By namespace: pods that are not in its queue.")
    kept = models.TextField(blank=True, help_text="YuniKorn's document as last read, without Tenure's queues.")
    waiting_for = models.TextField(blank=True, help_text="What holds up the removal of the holder's queues.")

    @property
    def steering(self) -> str:
        """Names this spell of sending pods to queues; empty while they are not."""
        since = self.scheduler == self.holder and self.steering_since
        return f"{self.holder} {since.timestamp()}" if since else ""

    @property
    def enforces(self) -> bool:
        """Whether admission leaves compute to the scheduler, at each level that has no pod outside its queues."""
        return bool(self.steering and self.counted and not self.error)

    @property
    def phase(self) -> Phase:
        if self.error:
            return Phase.FAILING
        if self.holder not in ("", self.scheduler):
            return Phase.LEAVING
        if not self.enforces:
            return Phase.STARTING if self.scheduler else Phase.NONE
        return Phase.HANDING_OVER if self.outside else Phase.QUEUEING


class Queue(models.Model):
    """A namespace's queue, once the scheduler has it."""

    namespace = models.OneToOneField(Namespace, on_delete=models.CASCADE, related_name="+")
    parent = models.TextField(blank=True, help_text="The path of its tenant's queue in YuniKorn.")
    uid = models.CharField(max_length=64, blank=True, help_text="Of the namespace that Kueue's LocalQueue was put in.")
    awaits = models.PositiveBigIntegerField(null=True, help_text="The push of the namespace that will point it there.")


class Fairness(Pushed):
    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="+")
    enabled = models.BooleanField(default=False)
    shares = models.PositiveIntegerField(default=20, help_text="Tenants' shares of the API server's concurrency.")


class WriteLimited(models.Model):
    """The tenants with a limit on their writes, as the cluster's namespaces were last told."""

    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="+")
    tenants = models.JSONField(default=list)


class Extender(models.Model):
    """Its secret is not admission's, which is replaced more often than a scheduler's configuration could be."""

    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="+")
    sealed_secret = models.TextField()
