"""A cluster's API Priority and Fairness."""

from typing import Any

from rest_framework import serializers

from portal.api.conventions.calls import Topic, call
from portal.api.conventions.shapes import Answer, Input, TextOrNull
from tenants.org.access import require_operator
from tenants.schedulers import actions, models, queries


class FairnessAnswer(Answer):
    enabled = serializers.BooleanField()
    shares = serializers.IntegerField()
    in_sync = serializers.BooleanField(help_text="The cluster has these settings.")
    error = TextOrNull(help_text="Why the last push failed.")


class Shares(Input):
    shares = serializers.IntegerField(required=False, help_text="Tenants' shares of the API server's concurrency.")


class FairnessChange(Shares):
    enabled = serializers.BooleanField(required=False)


class PriorityLevelAnswer(Answer):
    name = serializers.CharField()
    shares = serializers.IntegerField()
    before = serializers.FloatField(help_text="Its percentage of the API server's concurrency now.")
    after = serializers.FloatField()


class FairnessPreviewAnswer(Answer):
    levels = PriorityLevelAnswer(many=True)
    manifest = serializers.CharField(help_text="The objects that would be written, as YAML.")
    problem = TextOrNull(help_text="Why the cluster's levels are unknown.")


class Fairness(Topic):
    @call(FairnessAnswer)
    def get_fairness(self) -> models.Fairness:
        """Whether tenants' requests to the cluster's API server are queued fairly."""
        require_operator(self.actor, writing=False)
        return queries.fairness_of(self.cluster)

    @call(FairnessAnswer, body=FairnessChange)
    def set_fairness(self, **changes: Any) -> models.Fairness:
        """Turn it on or off, or change tenants' shares."""
        return actions.set_fairness(actor=self.actor, cluster=self.cluster, **changes)

    @call(FairnessPreviewAnswer, query=Shares)
    def preview_fairness(self, shares: int | None = None) -> actions.FairnessPreview:
        """What turning it on would write, and what the cluster's other priority levels would give up."""
        return actions.preview_fairness(actor=self.actor, cluster=self.cluster, shares=shares)
