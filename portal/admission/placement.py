"""Which nodes a pod may use."""

from portal.admission.calls import Handler

HANDLERS: dict[str, Handler] = {}
