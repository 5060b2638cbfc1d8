"""The doors: dashboard, REST API, admission webhook and commands. No business rule lives here."""

from portal.operations.memory import collect_seldom

collect_seldom()
