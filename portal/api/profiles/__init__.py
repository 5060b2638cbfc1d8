"""Calls about namespace profiles and adoption."""

# Names for the schema's enums, each with the dotted path of its choices. Settings read it, so import nothing here.
ENUMS: dict[str, str] = {
    "PodSecurity": "tenants.namespaces.models.PodSecurity",
    "NetworkReach": "tenants.namespaces.models.Reach",
    "GuardRail": "tenants.namespaces.models.GuardRail",
}
