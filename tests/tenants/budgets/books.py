"""The cast's university with a clock, rates, grants and a meter."""

import time
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from django.db.models import Sum

from tenants.budgets import charging, closing, grants, holds, journal, rates
from tenants.budgets.metering import Recorder
from tenants.budgets.models import Line
from tenants.budgets.sightings import Sighting, size_text
from tenants.namespaces.models import Namespace
from tenants.org.access import SYSTEM
from tenants.org.models import Tenant

GIB = 2**30


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).astimezone(UTC)


def second(text):
    return int(berlin(text).timestamp())


def ran(uid, starts, ends, namespace="vision", node="node-1", guest=False, name=None, **size):
    """A pod, of one core unless a size is given, seen at its end."""
    times = second(starts), second(ends), second(ends)
    return Sighting(uid, namespace, name or uid, node, guest, size_text(size or {"cpu": 1000}), *times)


class Books:
    def __init__(self, campus, clock):
        self.campus, self.clock, self.holders = campus, clock, {}
        Namespace.objects.update(created_at=berlin("2026-01-01"), wanted_at=berlin("2026-01-01"))

    def at(self, text):
        self.clock.move_to(berlin(text))

    def grant(self, tenant, amount, starts="2026-01-01", ends="2026-12-31", actor=SYSTEM, **more):
        dates = {"starts_on": date.fromisoformat(starts), "ends_on": date.fromisoformat(ends)}
        return grants.create_grant(actor=actor, tenant=tenant, amount=amount, **dates, **{"name": "Award"} | more)

    def rate(self, resource, price, starts="2026-01-01"):
        given = {"resource": resource, "price_per_hour": price, "starts_at": starts and berlin(starts)}
        return rates.set_rate(actor=SYSTEM, cluster=self.campus.cluster, **given)

    def usual_rates(self):
        self.rate("cpu", "0.02")
        self.rate("memory", "0.005")

    def record(self, *sightings):
        """The clock moves on to the last of them."""
        self.clock.move_to(now := max(int(time.time()), *(seen.at for seen in sightings)))
        recorder = Recorder("main", "pods", now)
        recorder.read_addresses()
        recorder.record(sightings)
        recorder.seen_until(now)

    def charge(self, *sightings):
        if sightings:
            self.record(*sightings)
        charging.charge(lambda cluster: self.holders)

    def close(self, month):
        closing.close_month(actor=SYSTEM, first_day=date.fromisoformat(f"{month}-01"), accept=True)
        self.charge()

    def totals(self, by="month", **which):
        rows = Line.objects.filter(**which).values_list(by).annotate(Sum("amount"))
        return {str(key): total if total is None else str(total) for key, total in rows}

    def held(self):
        """Refusals, by the name of the tenant."""
        tenants = {tenant.pk: (tenant.lineage, tenant.name) for tenant in Tenant.objects.all()}
        return {tenants[pk][1]: words for pk, words in holds.of_all(tenants, datetime.now(UTC))[0].items()}

    def figures(self, grant, *names):
        """As text. They must also be what the journal adds up to."""
        grant.refresh_from_db()
        added = dict.fromkeys(journal.FIGURES, 0)
        for kind, amount in grant.entries.values_list("kind", "amount"):
            figure, sign = journal.MOVES[kind]
            added[figure] += sign * amount
        assert added == {name: getattr(grant, name) for name in added}
        found = tuple(str(getattr(grant, name)) for name in names)
        return found if len(found) > 1 else found[0]
