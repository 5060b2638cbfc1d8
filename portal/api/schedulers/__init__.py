"""Calls about queueing schedulers, fairness and measured use."""

# Names for the schema's enums, each with the dotted path of its choices. Settings read it, so import nothing here.
ENUMS = {"SchedulerPhaseEnum": "tenants.schedulers.models.Phase"}
