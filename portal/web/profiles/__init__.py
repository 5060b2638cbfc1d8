"""The dashboard's pages for namespace profiles and adoption."""

from portal.web.topics import Additions, Panel, Section

ADDITIONS = Additions(
    sections=[
        Section("Profiles", "layers", "/profiles/", for_operators=True, group="Manage"),
        Section("Adoption", "import", "/adoption/", for_operators=True, group="Manage"),
    ],
    panels=[
        Panel("namespace", "namespace-profile-panel"),
        Panel("namespace", "namespace-survey", lambda actor, namespace: actor.is_operator and namespace.adopted),
        Panel("cluster", "cluster-leaving-panel"),
    ],
    stylesheets=["tenure/profiles.css"],
)
