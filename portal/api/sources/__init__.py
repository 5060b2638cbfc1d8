"""Calls about GitLab, rosters and the organisation file."""

# Names for the schema's enums, each with the dotted path of its choices. Settings read it, so import nothing here.
ENUMS: dict[str, str] = {
    "GitLabKind": "tenants.sources.models.Kind",
    "GitLabSyncCause": "tenants.sources.models.Cause",
    "ChangeAction": "tenants.sources.changes.VERBS",
    "RosterRowStatus": "tenants.sources.rosters.actions.STATUSES",
}
