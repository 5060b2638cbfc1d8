"""How calls are described in the OpenAPI schema."""

from typing import Any, cast

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import Direction
from rest_framework import serializers
from rest_framework.viewsets import ViewSet


class Problem(serializers.Serializer):
    code = serializers.CharField(help_text="Such as `invalid`, `unknown`, `not_found` or `rule_broken`.")
    detail = serializers.CharField(help_text="Fit to show to a person.")
    attr = serializers.CharField(allow_null=True, help_text="The field at fault, or in quota the resource.")


class Error(serializers.Serializer):
    """400 is bad input, 401 no valid token, 403 forbidden, 404 missing or hidden, 409 a broken rule, 503 try again."""

    type = serializers.CharField(help_text="`validation_error`, `client_error` or `server_error`.")
    errors = Problem(many=True)  # type: ignore[assignment]


class Operation(AutoSchema):
    def get_operation_id(self) -> str:
        return cast(ViewSet, self.view).action

    def get_summary(self) -> str:
        return self.get_operation_id().replace("_", " ").capitalize()

    def get_tags(self) -> list[str]:
        return [getattr(self.view, "tag", "") or type(self.view).__name__]

    def _get_response_bodies(self, direction: Direction = "response") -> dict[str, Any]:
        error = self._get_response_for_code(Error, "4XX", direction=direction)
        return super()._get_response_bodies(direction) | {"4XX": error, "503": error}

    def get_serializer_name(self, serializer: serializers.Serializer, direction: Direction) -> str:
        return type(serializer).__name__.removesuffix("Answer")
