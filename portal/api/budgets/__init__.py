"""Calls about grants, rates and statements."""

# Names for the schema's enums, each with the dotted path of its choices. Settings read it, so import nothing here.
ENUMS: dict[str, str] = {
    "GrantState": "tenants.budgets.queries.STATES",
    "MonthState": "tenants.budgets.closing.STATES",
    "EntryKind": "tenants.budgets.models.Kind",
    "Treatment": "tenants.budgets.models.Treatment",
}
