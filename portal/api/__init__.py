"""The REST API, a module per topic."""

# Topics that are a package, with their own `urls` and their own `ENUMS` for the schema.
PACKAGES = ("nodes", "budgets", "schedulers", "profiles", "sources")
