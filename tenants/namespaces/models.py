"""What is stored about namespaces."""

from django.db import models
from django.db.models import F
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.org.models import Tenant, random_key


class Mode(models.TextChoices):
    ENFORCE = "enforce", "Enforce"
    OBSERVE = "observe", "Observe"


class State(models.TextChoices):
    PENDING = "pending", "Pending"
    READY = "ready", "Ready"
    FAILED = "failed", "Failed"
    DELETING = "deleting", "Deleting"


class PodSecurity(models.TextChoices):
    """From the loosest to the strictest."""

    PRIVILEGED = "privileged", "Privileged"
    BASELINE = "baseline", "Baseline"
    RESTRICTED = "restricted", "Restricted"


class Reach(models.TextChoices):
    NAMESPACE = "namespace", "Only pods in the same namespace"
    TENANT = "tenant", "Pods in any namespace of the same tenant"
    OWN = "own", "Whatever the tenant’s own policies allow"


class GuardRail(models.TextChoices):
    NETWORK_POLICY = "network_policy", "Network policy"
    POD_SECURITY = "pod_security", "Pod Security label"
    DEFAULT_REQUESTS = "default_requests", "Default requests"


def standard_requests() -> dict[str, str]:
    # Requests only: a default limit would make invalid any pod that requests more than it.
    return {"cpu": "100m", "memory": "128Mi"}


def standard_roles() -> dict[str, list[str]]:
    return {"viewer": ["tenure-viewer"], "member": ["tenure-member"], "admin": ["tenure-member"]}


class Profile(models.Model):
    """What a namespace is given. The defaults are the standard: what one with no profile gets."""

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True)
    cluster = models.ForeignKey(Cluster, null=True, on_delete=models.CASCADE, related_name="+", help_text="Unset: all.")
    pod_security = models.CharField(max_length=10, choices=PodSecurity, default=PodSecurity.BASELINE)
    network = models.CharField(max_length=10, choices=Reach, default=Reach.NAMESPACE)
    default_requests = models.JSONField(default=standard_requests)
    roles = models.JSONField(default=standard_roles, help_text="The ClusterRoles that each role is bound to.")
    daemon_sets = models.BooleanField(default=False)
    labels = models.JSONField(default=dict)
    extra_objects = models.TextField(blank=True, help_text="YAML, as it was typed.")

    def __str__(self) -> str:
        return self.name


class ProfileGrant(models.Model):
    """Lets the admins of a subtree choose a profile."""

    profile = models.ForeignKey(Profile, on_delete=models.CASCADE, related_name="grants")
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="+")
    is_default = models.BooleanField(default=False, help_text="New namespaces in the subtree start with it.")

    class Meta:
        constraints = [models.UniqueConstraint("profile", "tenant", name="profile_granted_once")]


class Namespaces(models.QuerySet["Namespace"]):
    def want_push(self, **changes: object) -> int:
        """Record a change that the cluster has yet to get."""
        return self.update(wanted=F("wanted") + 1, wanted_at=timezone.now(), retry_at=None, **changes)

    def behind(self) -> "Namespaces":
        return self.filter(pushed__lt=F("wanted"))


class Namespace(models.Model):
    # What people decided.
    tenant = models.ForeignKey(Tenant, on_delete=models.PROTECT, related_name="namespaces")
    cluster = models.ForeignKey(Cluster, on_delete=models.PROTECT, related_name="namespaces")
    name = models.CharField(max_length=63)
    key = models.CharField(max_length=16, default=random_key, help_text="The label that proves it is ours.")
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.ENFORCE)
    profile = models.ForeignKey(Profile, null=True, on_delete=models.PROTECT, related_name="namespaces")
    adopted = models.BooleanField(default=False, help_text="It was there before, so Tenure never makes it.")
    withheld = models.JSONField(default=list, help_text="The guard rails that an adopted one is still without.")
    created_at = models.DateTimeField(default=timezone.now)
    release_asked_at = models.DateTimeField(null=True)
    delete_asked_at = models.DateTimeField(null=True)
    delete_after = models.DateTimeField(null=True, help_text="Set while it is closed and can still be restored.")
    wanted = models.PositiveBigIntegerField(default=1, help_text="Counts the changes that need a push.")
    wanted_at = models.DateTimeField(default=timezone.now)

    # What the cluster confirmed.
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    detail = models.TextField(blank=True, help_text="The cluster's own error, or what is being waited for.")
    uid = models.CharField(max_length=64, blank=True)
    labels_before = models.JSONField(null=True, help_text="An adopted one's own, put back where ours replaced them.")
    is_foreign = models.BooleanField(default=False, help_text="The cluster has a namespace of this name, not ours.")
    is_terminating = models.BooleanField(default=False, help_text="The cluster has been told to delete it.")
    pushed = models.PositiveBigIntegerField(default=0)
    pushed_at = models.DateTimeField(null=True)
    applied = models.JSONField(default=dict, help_text="Kind/name: fingerprints of what was sent and what came back.")
    suspect = models.BooleanField(default=False, help_text="`applied` may be wrong, so the next push reads first.")
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    objects = Namespaces.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("cluster", "name", name="namespace_name_in_cluster")]
        indexes = [
            models.Index(fields=["cluster"], condition=models.Q(pushed__lt=F("wanted")), name="namespace_behind"),
            models.Index(fields=["name", "id"], name="namespace_by_name"),
            models.Index(fields=["tenant"], condition=models.Q(mode=Mode.OBSERVE), name="namespace_observed"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def in_sync(self) -> bool:
        return self.pushed >= self.wanted


class OtherNamespace(models.Model):
    """One that the observer saw in a cluster and that is not Tenure's to touch."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="other_namespaces")
    name = models.CharField(max_length=63)
    uid = models.CharField(max_length=64, blank=True)
    was_ours = models.BooleanField(help_text="It has our label but no row, as after restoring an older backup.")

    class Meta:
        constraints = [models.UniqueConstraint("cluster", "name", name="other_namespace_once")]


class Refusal(models.Model):
    """Something that admission refused, or in observe mode would have. Repeats of one message share a row."""

    namespace = models.ForeignKey(Namespace, on_delete=models.CASCADE, related_name="refusals")
    kind = models.CharField(max_length=253)
    name = models.CharField(max_length=253, help_text="Of the latest object.")
    message = models.TextField()
    resource = models.CharField(max_length=500, blank=True, help_text="The first that fell short, as a resource key.")
    short_by = models.BigIntegerField(null=True)
    level = models.ForeignKey(Tenant, null=True, on_delete=models.SET_NULL, related_name="+")
    enforced = models.BooleanField()
    count = models.PositiveBigIntegerField(default=1)
    at = models.DateTimeField(db_index=True)
