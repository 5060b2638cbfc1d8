"""What is stored about clusters."""

from django.db import models
from django.utils import timezone


class Webhooks(models.TextChoices):
    UNPROVED = "unproved", "Not yet proved"
    ENFORCING = "enforcing", "Enforcing"
    OFF = "off", "Switched off"


class Cluster(models.Model):
    name = models.CharField(max_length=63, unique=True)
    server = models.CharField(max_length=400)
    ca = models.TextField(help_text="PEM.")
    sealed_token = models.TextField()
    platform_namespaces = models.JSONField(default=list, help_text="May reach into tenants' namespaces.")
    oidc_client_id = models.CharField(
        max_length=200, blank=True, help_text="Set where it trusts the portal's OIDC provider: kubectl's client there."
    )
    oidc_username_prefix = models.CharField(max_length=100, blank=True, help_text="What it puts before an address.")
    leaving = models.BooleanField(default=False, help_text="It is being detached: nothing more is pushed to it.")
    created_at = models.DateTimeField(default=timezone.now)

    # How its API server proves itself to admission. The previous secret is honoured while a new one rolls out.
    sealed_secret = models.TextField()
    sealed_previous_secret = models.TextField(blank=True)
    secret_made_at = models.DateTimeField(default=timezone.now)

    # What workers and the observer found.
    webhooks = models.CharField(max_length=20, choices=Webhooks, default=Webhooks.UNPROVED)
    proved = models.CharField(max_length=64, blank=True, help_text="Fingerprint of the webhooks last seen to work.")
    proved_at = models.DateTimeField(null=True, help_text="Unset until admission could first have been asked.")
    limited_kinds = models.JSONField(default=list, help_text="Kinds beyond pods that some quota counts.")
    intercepted_kinds = models.JSONField(default=list, help_text="Those of them that the proved webhooks cover.")
    departures = models.PositiveIntegerField(default=0, help_text="People gone since accounts were last pruned.")
    scarce = models.JSONField(default=list, help_text="Scarce resources that it was seen to have.")
    error = models.TextField(blank=True, help_text="Why the last push failed.")
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name
