"""Quota's figures as they travel: canonical quantities, keyed by resource."""

from functools import lru_cache
from typing import Any

from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from portal.api.conventions.shapes import Answer
from tenants.quota import figures, resources
from tenants.quota.quantities import canonical
from tenants.quota.sizes import Size

# A page of the tree writes thousands of figures, most of them alike.
_canonical = lru_cache(maxsize=4096)(canonical)
_QUANTITY = {"oneOf": [{"type": "string", "nullable": True}, {"type": "number", "minimum": 0}]}
FIGURES = {
    "type": "object",
    "description": "By ResourceQuota name. What is left out stays; null unsets.",
    "additionalProperties": {
        "type": "object",
        "nullable": True,
        "properties": {"limit": _QUANTITY, "guarantee": _QUANTITY},
        "additionalProperties": False,
    },
    "example": {"cpu": {"limit": "5", "guarantee": "2"}},
}


@extend_schema_field(FIGURES)
class FiguresField(serializers.Field):
    """Goes in as it was written, for the action to parse."""

    def to_internal_value(self, data: Any) -> Any:
        return data

    def to_representation(self, value: figures.Figures) -> Any:
        return figures.written(value)


class Figures(Answer):
    """A body or an answer that is figures and nothing else."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return {"quota": data}

    def to_representation(self, instance: figures.Figures) -> Any:
        return figures.written(instance)


class _FiguresInSchema(OpenApiSerializerExtension):
    target_class = Figures

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        return FIGURES


class Quantity(serializers.CharField):
    """An amount of the resource that the row names in `key`."""

    def __init__(self, key: str = "key", **options: Any) -> None:
        self.key = key
        super().__init__(allow_null=True, **options)

    def get_attribute(self, instance: Any) -> Any:
        amount: Any = super().get_attribute(instance)
        return None if amount is None else _canonical(getattr(instance, self.key), amount)


class ResourceName(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return resources.canonical(super().to_internal_value(data))


class PriorityClass(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(default="", allow_blank=True, allow_null=True, help_text="For quota scoped to that class.")

    def run_validation(self, data: Any = serializers.empty) -> str:
        return resources.clean_priority_class(super().run_validation(data) or "")


def written_size(size: Size) -> dict[str, str]:
    return {key: _canonical(key, size[key]) for key in sorted(size, key=resources.in_order)}
