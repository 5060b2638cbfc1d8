"""The audit trail."""

from django.db.models import QuerySet
from rest_framework import serializers

from portal.api.conventions.calls import Topic, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, Id, Moment, Search, Under
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.models import AuditEntry


class AuditEntryAnswer(Answer):
    id = serializers.IntegerField()
    at = Moment()
    actor = serializers.CharField(help_text="An e-mail address, or `Tenure`.")  # type: ignore[assignment]
    action = serializers.CharField()
    tenant = serializers.IntegerField(source="tenant_id", allow_null=True, help_text="Null for the site as a whole.")
    tenant_name = serializers.SerializerMethodField()
    subject = serializers.CharField()
    old = serializers.JSONField(allow_null=True)
    new = serializers.JSONField(allow_null=True)

    def get_tenant_name(self, entry: AuditEntry) -> str | None:
        return entry.tenant.name if entry.tenant else None


class AuditFilters(Filters):
    search = Search("subject", "actor", "action")
    tenant = Id(org.tenants, required=False)
    under = Under()
    actor = serializers.CharField(source="actor__iexact", required=False)
    action = serializers.CharField(
        source="action__startswith", required=False, help_text="An action, or its start: `quota.set`, `role.`."
    )
    since = Moment(source="at__gte", required=False)
    before = Moment(source="at__lt", required=False)


class Audit(Topic):
    @listing(AuditEntryAnswer, AuditFilters, order="-pk")
    def list_audit_entries(self) -> QuerySet[AuditEntry]:
        """Every write to a tenant that the caller can read, newest first."""
        return audit.entries(self.actor)
