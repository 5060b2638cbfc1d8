"""Keeping pods in their queues, and tenants within their rate of writes."""

from portal.admission.calls import Handler

HANDLERS: dict[str, Handler] = {}
