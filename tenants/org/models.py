"""What is stored about the tree and its people."""

import secrets
from datetime import datetime
from functools import lru_cache
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Length, Lower
from django.utils import timezone


def random_key() -> str:
    """An identity for use in clusters. Unlike a row's id, it is not handed out again after a backup is restored."""
    return secrets.token_hex(8)


@lru_cache(maxsize=2**15)
def lineage_of(path: str) -> tuple[int, ...]:
    return tuple(map(int, path[1:-1].split("/")))


class People(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())

    def create_superuser(self, email: str, password: str | None = None) -> "User":
        """What `manage.py createsuperuser` calls: it makes an operator."""
        user = User(email=email.lower(), is_operator=True)
        user.set_password(password)
        user.save()
        AuditEntry.objects.create(actor="Tenure", action="operator.changed", subject=user.email, old=False, new=True)
        return user


class User(AbstractBaseUser):
    """A person. One who was given a role and has never signed in is only invited."""

    email = models.EmailField(unique=True, help_text="In lower case.")
    name = models.CharField(max_length=200, blank=True)
    key = models.CharField(max_length=16, unique=True, default=random_key, editable=False)
    is_operator = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    USERNAME_FIELD = "email"
    objects: ClassVar[People] = People()

    class Meta:
        indexes = [models.Index(fields=["email"], condition=Q(is_operator=True), name="operators")]

    def __str__(self) -> str:
        return self.name or self.email


class Tenant(models.Model):
    name = models.CharField(max_length=100)
    slug = models.CharField(max_length=63, unique=True, help_text="Its name inside clusters. Made once.")
    parent = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="children")
    path = models.CharField(max_length=400, db_index=True, help_text="Ids from the root down to it: /1/5/9/.")
    personal_for = models.OneToOneField(User, null=True, on_delete=models.SET_NULL, related_name="personal_tenant")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("parent", Lower("name"), name="tenant_name_among_siblings")]
        indexes = [models.Index(Length("path"), "name", name="tenant_from_the_top")]

    def __str__(self) -> str:
        return self.name

    @property
    def lineage(self) -> tuple[int, ...]:
        """Ids from the root down to this tenant, itself included."""
        return lineage_of(self.path)


class Role(models.TextChoices):
    VIEWER = "viewer", "Viewer"
    MEMBER = "member", "Member"
    ADMIN = "admin", "Admin"
    QUOTA_ADMIN = "quota-admin", "Quota admin"
    FINANCE = "finance", "Finance"


class GroupMapping(models.Model):
    """Gives a role to everyone whose sign-in carries a group claim."""

    group = models.CharField(max_length=200)
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="group_mappings")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("group", "tenant", "role", name="group_mapping_once")]


class Memberships(models.QuerySet["Membership"]):
    def in_force(self, now: datetime) -> "Memberships":
        return self.filter(Q(ends_at=None) | Q(ends_at__gt=now))


class Membership(models.Model):
    """A role, held on a tenant and all below it, or on one namespace of that tenant."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="memberships")
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="memberships")
    # Named, not imported: one table lets one query answer everything that a person may do.
    namespace = models.ForeignKey(
        "namespaces.Namespace", null=True, on_delete=models.CASCADE, related_name="memberships"
    )
    role = models.CharField(max_length=20, choices=Role)
    ends_at = models.DateTimeField(null=True, db_index=True)
    warned_of = models.DateTimeField(null=True, help_text="The end that its holder has been warned of.")
    mapping = models.ForeignKey(GroupMapping, null=True, on_delete=models.CASCADE, related_name="memberships")
    created_at = models.DateTimeField(default=timezone.now)

    objects = Memberships.as_manager()


class Token(models.Model):
    """A credential for the REST API. Only its hash is kept."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    read_only = models.BooleanField(default=False)
    subtree = models.ForeignKey(Tenant, null=True, on_delete=models.CASCADE, related_name="+")
    renews_cluster = models.CharField(
        max_length=63, blank=True, help_text="Set in a kubeconfig's token, which can only renew access to that cluster."
    )
    expires_at = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)


class Installation(models.Model):
    """The one row of choices that an operator makes for the whole site."""

    personal_parent = models.ForeignKey(Tenant, null=True, on_delete=models.SET_NULL, related_name="+")


class AuditEntry(models.Model):
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=254, help_text="An e-mail address, or 'Tenure'.")
    action = models.CharField(max_length=60)
    tenant = models.ForeignKey(
        Tenant, null=True, on_delete=models.PROTECT, related_name="+", help_text="Unset: for operators only."
    )
    subject = models.CharField(max_length=400)
    old = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    new = models.JSONField(null=True, encoder=DjangoJSONEncoder)


class Notification(models.Model):
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="notifications")
    event = models.CharField(max_length=200, help_text="Names what happened, so that nobody is told twice.")
    title = models.CharField(max_length=400)
    body = models.TextField(blank=True)
    link = models.CharField(max_length=200, help_text="A path in the dashboard.")
    created_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True)
    mail_due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Unset once sent.")

    class Meta:
        constraints = [models.UniqueConstraint("user", "event", name="notified_once")]


class Push(models.Model):
    """A note, committed with the write itself, that the ledger or the clusters have yet to hear of it."""

    namespaces_under = models.BigIntegerField(null=True, help_text="A tenant whose namespaces are all affected.")
    only = models.BigIntegerField(null=True, help_text="The one tenant that changed. Unset: anything may have.")
    created_at = models.DateTimeField(default=timezone.now)
