"""What is stored about where tenants, namespaces and roles came from."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace
from tenants.org.models import Membership, Role, Tenant, User

# GitLab's access levels. One that is not listed here gives nothing.
LEVELS = {
    "owner": 50,
    "maintainer": 40,
    "developer": 30,
    "security_manager": 25,
    "reporter": 20,
    "planner": 15,
    "guest": 10,
}


def default_roles() -> dict[str, str | None]:
    viewers = dict.fromkeys(("developer", "reporter", "guest"), Role.VIEWER.value)
    return dict.fromkeys(LEVELS) | {"owner": Role.ADMIN.value, "maintainer": Role.MEMBER.value} | viewers


class PersonalProjects(models.TextChoices):
    OFF = "off", "Nobody's"
    MEMBERS = "members", "Those of people who have a role from this group"
    EVERYONE = "everyone", "Everyone's"


class Connection(models.Model):
    """A GitLab group, and the tenant that stands for it."""

    url = models.CharField(max_length=200)
    group_id = models.BigIntegerField()
    group_path = models.TextField()
    sealed_token = models.TextField()
    sealed_hook_secret = models.TextField()
    tenant = models.OneToOneField(Tenant, on_delete=models.PROTECT, related_name="+")
    cluster = models.ForeignKey(Cluster, null=True, on_delete=models.SET_NULL, related_name="+")
    roles = models.JSONField(default=default_roles, help_text="By access level's name, a role or null.")
    personal_projects = models.CharField(max_length=10, choices=PersonalProjects, default=PersonalProjects.MEMBERS)
    minutes_between_syncs = models.PositiveIntegerField(default=15)
    rate_limit = models.PositiveIntegerField(default=200, help_text="GitLab's, on members, per minute. 0 is none.")
    enabled = models.BooleanField(default=False, help_text="Until then it is only previewed.")
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Of the next full sync or preview.")
    hooked_at = models.DateTimeField(null=True, help_text="When the last hook came.")

    class Meta:
        verbose_name = "GitLab connection"
        constraints = [models.UniqueConstraint("url", "group_id", name="gitlab_group_connected_once")]

    def __str__(self) -> str:
        return self.group_path

    @property
    def hook_url(self) -> str:
        return f"{settings.TENURE_URL}/api/v1/gitlab-hook/"


class Kind(models.TextChoices):
    GROUP = "group", "Group"
    PROJECT = "project", "Project"


class Link(models.Model):
    """A group's tenant or a project's namespace. It outlives its connection, so that reconnecting finds it again."""

    connection = models.ForeignKey(Connection, null=True, on_delete=models.SET_NULL, related_name="links")
    url = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    gitlab_id = models.BigIntegerField()
    path = models.TextField()
    tenant = models.OneToOneField(Tenant, null=True, on_delete=models.CASCADE, related_name="gitlab_link")
    namespace = models.OneToOneField(Namespace, null=True, on_delete=models.CASCADE, related_name="gitlab_link")
    is_personal = models.BooleanField(default=False)
    held = models.TextField(blank=True, help_text="Why it has lost its access and waits for a person.")
    held_at = models.DateTimeField(null=True)
    read_at = models.DateTimeField(null=True, help_text="When a hook last had it read. An older reading is ignored.")
    reread = models.BooleanField(default=False, db_index=True, help_text="All below this group must be read again.")

    class Meta:
        verbose_name = "GitLab link"
        constraints = [models.UniqueConstraint("url", "kind", "gitlab_id", name="gitlab_object_linked_once")]

    def __str__(self) -> str:
        return self.path

    @property
    def home(self) -> Tenant:
        """Its tenant, or its namespace's."""
        home = self.namespace.tenant if self.namespace else self.tenant
        assert home
        return home


class Account(models.Model):
    """Which person a GitLab user is."""

    url = models.CharField(max_length=400)
    gitlab_id = models.BigIntegerField()
    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+", help_text="Unset: a bot.")
    asked_at = models.DateTimeField(null=True, help_text="When GitLab was last asked who this is.")

    class Meta:
        constraints = [models.UniqueConstraint("url", "gitlab_id", name="gitlab_account_once")]


class Origin(models.Model):
    """Marks a role as following GitLab, so that a sync takes only what it gave and nobody edits it by hand."""

    membership = models.OneToOneField(Membership, on_delete=models.CASCADE, related_name="origin")
    link = models.ForeignKey(Link, on_delete=models.CASCADE, related_name="origins")
    gitlab_user_id = models.BigIntegerField(null=True, help_text="Unset for a deploy credential's role.")

    @property
    def advice(self) -> str:
        if self.gitlab_user_id is None:
            return "This role belongs to a deploy credential. Revoke the credential instead."
        return f"This role comes from {self.link} in GitLab and would come back. Change it there."


class Cue(models.Model):
    """A hook said that this group or project is worth reading again."""

    connection = models.ForeignKey(Connection, on_delete=models.CASCADE, related_name="cues")
    kind = models.CharField(max_length=10, choices=Kind)
    gitlab_id = models.BigIntegerField()
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("connection", "kind", "gitlab_id", name="gitlab_cue_once")]


class Cause(models.TextChoices):
    PREVIEW = "preview", "Preview"
    FULL = "full", "Full sync"
    HOOK = "hook", "Hook"


class Run(models.Model):
    """One reading of GitLab, and what came of it."""

    connection = models.ForeignKey(Connection, on_delete=models.CASCADE, related_name="runs")
    cause = models.CharField(max_length=10, choices=Cause)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True, help_text="Set if it failed, in which case it changed nothing.")
    groups = models.PositiveIntegerField(default=0)
    projects = models.PositiveIntegerField(default=0)
    people = models.PositiveIntegerField(default=0)
    change_count = models.PositiveIntegerField(default=0)
    changes = models.JSONField(default=list, help_text="The first of them.")
    problems = models.JSONField(default=list, help_text="What a rule refused. The rest went ahead.")

    class Meta:
        verbose_name = "GitLab sync"


class DeployCredential(models.Model):
    """A way for a project's CI into its namespace: an account that is no person, with one role."""

    account = models.OneToOneField(User, on_delete=models.CASCADE, related_name="+")
    link = models.ForeignKey(Link, null=True, on_delete=models.SET_NULL, related_name="credentials")
    issuer = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()


class Roster(models.Model):
    """A class list that changed something, kept so that its progress can be followed row by row."""

    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="+")
    created_by = models.CharField(max_length=254)
    created_at = models.DateTimeField(default=timezone.now)
    size = models.PositiveIntegerField()
    rows = models.JSONField()

    class Meta:
        verbose_name = "class list"
