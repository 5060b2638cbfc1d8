"""What a dry run of a move or of a quota edit gives."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from portal.api.conventions.shapes import Answer
from portal.api.roles import MembershipAnswer
from tenants.lifecycle.previews import Effect
from tenants.quota.quantities import canonical_or_none
from tenants.quota.resources import unscoped


class Change(Answer):
    before = serializers.CharField(allow_null=True)
    after = serializers.CharField(allow_null=True)


@extend_schema_field(Change)
class _Pair(serializers.Field):
    def get_attribute(self, effect: Effect) -> list[str | None]:
        return [canonical_or_none(effect.key, amount) for amount in getattr(effect, str(self.field_name))]

    def to_representation(self, pair: list[str | None]) -> dict[str, str | None]:
        return {"before": pair[0], "after": pair[1]}


class EffectAnswer(Answer):
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField()
    cluster = serializers.CharField()
    resource = serializers.SerializerMethodField()
    priority_class = serializers.SerializerMethodField()
    limit = _Pair(help_text="Effective: the least from the tenant to the root.")
    guarantee = _Pair()
    available = _Pair()
    used = serializers.SerializerMethodField()
    over_limit = serializers.BooleanField(help_text="Nothing would be stopped, but it could not grow.")

    def get_resource(self, effect: Effect) -> str:
        return unscoped(effect.key)[0]

    def get_priority_class(self, effect: Effect) -> str | None:
        return unscoped(effect.key)[1] or None

    def get_used(self, effect: Effect) -> str | None:
        return canonical_or_none(effect.key, effect.used)


class PreviewAnswer(Answer):
    effects = EffectAnswer(many=True, help_text="Those that matter most come first.")
    more = serializers.IntegerField(help_text="How many effects are left out.")
    gain_access = MembershipAnswer(many=True)
    lose_access = MembershipAnswer(many=True)
