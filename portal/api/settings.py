"""Settings of the REST API."""

from importlib import import_module as _import

from portal.api import PACKAGES as _PACKAGES

API_APPS = ["rest_framework", "drf_spectacular", "drf_spectacular_sidecar"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portal.api.conventions.bearer.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["portal.api.conventions.bearer.TokenOpensCall"],
    "DEFAULT_PARSER_CLASSES": ["portal.api.conventions.parsing.ExactJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "portal.api.conventions.openapi.Operation",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "portal.api.conventions.errors.Handler"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tenure",
    "VERSION": "1",
    "DESCRIPTION": "Everything that the dashboard does. Make a token there, then give it under **Authorize**.",
    "SORT_OPERATIONS": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "ENUM_NAME_OVERRIDES": {
        "NamespaceState": "tenants.namespaces.models.State",
        "RequestState": "tenants.quota.models.RequestState",
        **{name: path for package in _PACKAGES for name, path in _import(f"portal.api.{package}").ENUMS.items()},
    },
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "filter": True, "defaultModelsExpandDepth": 0},
}
