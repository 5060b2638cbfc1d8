"""The cast's university with a clock, rates, grants and a meter."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from tenants.budgets import grants, journal
from tenants.org.access import SYSTEM


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).astimezone(UTC)


class Books:
    def __init__(self, campus, clock):
        self.campus, self.clock = campus, clock

    def at(self, text):
        self.clock.move_to(berlin(text))

    def grant(self, tenant, amount, starts="2026-01-01", ends="2026-12-31", actor=SYSTEM, **more):
        dates = {"starts_on": date.fromisoformat(starts), "ends_on": date.fromisoformat(ends)}
        return grants.create_grant(actor=actor, tenant=tenant, amount=amount, **dates, **{"name": "Award"} | more)

    def figures(self, grant, *names):
        """As text. They must also be what the journal adds up to."""
        grant.refresh_from_db()
        assert journal.recompute([grant.pk])[grant.pk] == {name: getattr(grant, name) for name in journal.FIGURES}
        found = tuple(str(getattr(grant, name)) for name in names)
        return found if len(found) > 1 else found[0]
