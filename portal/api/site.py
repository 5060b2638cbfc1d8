"""The installation as a whole, for operators: its settings and its health."""

from rest_framework import serializers

from portal.api.conventions.calls import Topic, call
from portal.api.conventions.shapes import Answer, Id, Input, Moment, TextOrNull
from tenants.clusters.models import Webhooks
from tenants.org import queries as org
from tenants.org.access import require_operator
from tenants.org.actions.tree import set_personal_parent
from tenants.org.models import Installation, Tenant
from tenants.sync import health

_PERSONAL = "Everyone gets a tenant of their own under this one at sign-in, with its default quota. Null is off."


class SettingsAnswer(Answer):
    personal_parent = serializers.IntegerField(source="personal_parent_id", allow_null=True, help_text=_PERSONAL)


class SettingsChange(Input):
    personal_parent = Id(org.tenants, required=False, allow_null=True, help_text=_PERSONAL)


class PulseAnswer(Answer):
    alive = serializers.BooleanField()
    last_seen = Moment(allow_null=True)


class ClusterHealthAnswer(Answer):
    name = serializers.CharField(source="cluster.name")
    healthy = serializers.BooleanField()
    webhooks = serializers.ChoiceField(Webhooks.choices, source="cluster.webhooks")
    error = TextOrNull(source="cluster.error")
    observer = PulseAnswer()
    counted = serializers.BooleanField(help_text="The ledger is complete, so admission can say yes.")
    uncountable = serializers.DictField(child=serializers.CharField(), help_text="By kind, why.")
    failed_parts = serializers.DictField(child=serializers.CharField(), help_text="What cannot be written, and why.")
    namespaces = serializers.IntegerField()
    failed = serializers.IntegerField()
    behind = serializers.IntegerField()
    lag_seconds = serializers.FloatField(help_text="The age of the oldest change that it has yet to get.")
    unknown_namespaces = serializers.ListField(
        child=serializers.CharField(), help_text="They carry Tenure's label but are not in its database."
    )


class HealthAnswer(Answer):
    redis = serializers.BooleanField()
    worker = PulseAnswer()
    admission = PulseAnswer()
    lag_seconds = serializers.FloatField(help_text="The age of the oldest write that the ledger has yet to get.")
    unsent_mail = serializers.IntegerField()
    clusters = ClusterHealthAnswer(many=True)


class Site(Topic):
    @call(SettingsAnswer)
    def get_settings(self) -> Installation:
        """The choices made for the whole site."""
        require_operator(self.actor, writing=False)
        return org.installation()

    @call(SettingsAnswer, body=SettingsChange)
    def change_settings(self, **changes: Tenant | None) -> Installation:
        """Turn personal tenants on or off."""
        require_operator(self.actor)
        if "personal_parent" in changes:
            set_personal_parent(actor=self.actor, parent=changes["personal_parent"])
        return org.installation()

    @call(HealthAnswer)
    def get_health(self) -> health.Health:
        """Whether the services are alive, and how far behind each cluster is."""
        return health.health(self.actor)
