"""Settings of the dashboard."""

from csp.constants import NONE, SELF
from django.contrib.messages import constants as messages

WEB_APPS = ["bootstrap", "django_bootstrap5", "django_htmx", "csp"]
WEB_MIDDLEWARE = [
    "csp.middleware.CSPMiddleware",
    # A view is behind sign-in unless it says otherwise.
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "portal.web.errors.ErrorPages",
]
TEMPLATE_OPTIONS = {
    "context_processors": [
        "django.template.context_processors.request",
        "django.contrib.messages.context_processors.messages",
        "portal.web.navigation.navigation",
    ],
    "builtins": ["portal.templatetags.components", "portal.templatetags.wording"],
}
# No form-action: browsers apply it to the redirect that takes a sign-in form to the OIDC provider.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {"default-src": [SELF], "base-uri": [NONE], "object-src": [NONE], "frame-ancestors": [NONE]}
}
BOOTSTRAP5 = {"set_placeholder": False, "server_side_validation": False}
MESSAGE_TAGS = {messages.INFO: "accent", messages.SUCCESS: "good", messages.WARNING: "warn", messages.ERROR: "bad"}
