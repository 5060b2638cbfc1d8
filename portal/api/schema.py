"""The OpenAPI schema and its page. Both are public: they hold nothing of any installation."""

from functools import cache
from typing import Any

from csp.constants import SELF
from csp.decorators import csp_update
from django.utils.decorators import method_decorator
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


@cache
def _generated() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


class Schema(APIView):
    authentication_classes = permission_classes = ()
    renderer_classes = [OpenApiJsonRenderer2, OpenApiJsonRenderer, OpenApiYamlRenderer]
    schema = None

    def get(self, request: Request) -> Response:
        return Response(_generated())


@method_decorator(csp_update({"img-src": [SELF, "data:"]}), name="dispatch")  # its style sheet holds its icons
class Docs(SpectacularSwaggerSplitView):
    authentication_classes = permission_classes = ()
    url_name = "api-schema"
    template_name = "api/docs.html"
