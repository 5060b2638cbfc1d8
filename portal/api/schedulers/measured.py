"""Measured use beside what is requested, and the extender that places pods by it."""

from typing import Any

from rest_framework import serializers

from portal.api.conventions.calls import Topic, call
from portal.api.conventions.shapes import Answer, Named
from tenants.namespaces.queries import namespaces
from tenants.org import queries as org
from tenants.org.access import require_operator
from tenants.quota.quantities import canonical
from tenants.quota.sizes import Size
from tenants.schedulers import actions, measured, queries

MOST_LISTED = 100


class _Compute(serializers.DictField):
    def __init__(self, help_text: str) -> None:
        super().__init__(child=serializers.CharField(), allow_null=True, help_text=help_text)

    def to_representation(self, value: Size) -> dict[str, str]:
        return {key: canonical(key, amount) for key, amount in value.items()}


class MeasuredAnswer(Answer):
    used = _Compute("`cpu` and `memory`, as measured. Null where nothing is, or the cluster serves no metrics.")
    requested = _Compute("By the same namespaces. Null where that is unknown.")


class MeasuredNamespaceAnswer(MeasuredAnswer):
    namespace = Named()


class MeasuredTenantAnswer(MeasuredAnswer):
    namespaces = MeasuredNamespaceAnswer(many=True, help_text=f"The {MOST_LISTED} with most CPU requested and unused.")


class ExtenderAnswer(Answer):
    enabled = serializers.BooleanField()
    has_measurements = serializers.BooleanField(help_text="Without any, it scores all nodes alike.")


class ExtenderConfigurationAnswer(Answer):
    configuration = serializers.CharField(
        help_text="For kube-scheduler, as YAML. It holds a secret, and is given once."
    )


def _summed(uses: list[measured.Use]) -> dict[str, Any]:
    used, requested = measured.total(uses) if uses else (None, None)
    return {"used": used, "requested": requested, "namespaces": uses[:MOST_LISTED]}


class TenantUse(Topic):
    tag = "Measured use"
    rows = staticmethod(org.tenants)

    @call(MeasuredTenantAnswer)
    def get_tenant_measured_use(self) -> dict[str, Any]:
        """What a tenant's subtree uses, beside what it requests."""
        return _summed(measured.under(self.actor, self.row, self.cluster))


class NamespaceUse(Topic):
    tag = "Measured use"
    rows = staticmethod(namespaces)

    @call(MeasuredAnswer)
    def get_namespace_measured_use(self) -> dict[str, Any]:
        """What a namespace uses, beside what it requests."""
        return _summed(measured.of_namespaces([self.row]))


class Placement(Topic):
    tag = "Measured use"

    @call(ExtenderAnswer)
    def get_extender(self) -> dict[str, bool]:
        """Whether kube-scheduler may ask Tenure for the least loaded nodes."""
        require_operator(self.actor, writing=False)
        return {"enabled": queries.has_extender(self.cluster), "has_measurements": measured.is_known(self.cluster)}

    @call(ExtenderConfigurationAnswer, status=201)
    def start_extender(self) -> dict[str, str]:
        """Turn the extender on. Any configuration given earlier stops working."""
        return {"configuration": actions.start_extender(actor=self.actor, cluster=self.cluster)}

    @call(status=204)
    def stop_extender(self) -> None:
        """Turn it off. kube-scheduler goes on without it."""
        actions.stop_extender(actor=self.actor, cluster=self.cluster)
