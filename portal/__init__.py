"""The doors: dashboard, REST API, admission webhook and commands. No business rule lives here."""
