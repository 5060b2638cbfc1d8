"""Settings of the dashboard."""

WEB_APPS: list[str] = []
WEB_MIDDLEWARE: list[str] = []
TEMPLATE_OPTIONS = {
    "context_processors": [
        "django.template.context_processors.request",
        "django.contrib.messages.context_processors.messages",
    ]
}
