"""The dashboard's pages for queueing schedulers, fairness and measured use."""

from portal.web.topics import Additions, Panel, Section

ADDITIONS = Additions(
    sections=[Section("Scheduling", "list-ordered", "/scheduling/", for_operators=True, group="Manage")],
    panels=[Panel("tenant", "tenant-measured"), Panel("namespace", "namespace-measured")],
)
