"""The dashboard's pages for nodes and leases."""

from portal.web.topics import Additions, Panel, Section

ADDITIONS = Additions(
    sections=[Section("Nodes", "cpu", "/nodes/"), Section("Leases", "calendar-range", "/leases/")],
    tenant_tabs=[("tenant-nodes", "Nodes")],
    panels=[Panel("home", "leases-on-home")],
    stylesheets=["tenure/nodes.css"],
)
