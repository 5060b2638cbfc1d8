"""What the tests of every call need to know about grants, rates and statements. See `table.py`."""

from tenants.budgets import calendar
from tenants.budgets.models import Entry, Grant, Line
from tests.portal.api.table import ADMINS, ADMINS_ABOVE, EVERYONE, OPERATOR, READERS, SEERS, Call
from tests.tenants.budgets import filled

ABOVE, FINANCE = ADMINS_ABOVE | {"bursar"}, ADMINS | {"bursar"}
TERMS = {"name": "New", "amount": "5", "starts_on": "2020-01-01", "ends_on": "2120-01-01"}
PARTS = ("", "lines/", "entries/", "review/", "csv/", "xlsx/", *(f"costs/?by={by}" for by in ("tenant", "grant")))

TABLE = [
    Call("GET grants/", EVERYONE),
    Call("POST grants/", ABOVE, SEERS, TERMS | {"tenant": "$vision"}, 201),
    Call("POST grants/?dry_run=true", ABOVE, SEERS, TERMS | {"tenant": "$vision"}, 201),
    # New money below a funded tenant, which would be a way out from under its budget.
    Call("POST grants/", ABOVE, READERS, TERMS | {"tenant": "$empty"}, 201),
    Call("GET grants/$grant/", READERS),
    Call("PATCH grants/$grant/", ABOVE, READERS, {"warn_only": True}),
    Call("POST grants/$grant/amend/", ABOVE, READERS, {"amount": "5", "reason": "A supplement"}),
    Call("POST grants/$grant/correct/", ABOVE, READERS, {"amount": "1", "reason": "An outage"}, 201),
    Call("POST grants/$grant/close/", ABOVE, READERS),
    Call("GET grants/$grant/journal/", READERS),
    Call("GET grants/$grant/burn/", READERS),
    Call("GET tenants/$vision/budget/", SEERS),
    Call("GET tenants/$vision/splits/", READERS, SEERS),
    Call("POST splits/", FINANCE, SEERS, {"tenant": "$vision", "shares": [{"grant": "$grant", "percent": 100}]}, 201),
    Call("POST splits/", ABOVE, SEERS, {"tenant": "$vision", "fallback": "Overheads"}, 201),
    Call("DELETE splits/$split/", FINANCE, READERS, status=204),
    Call("GET rates/", EVERYONE),
    Call("POST rates/", OPERATOR, EVERYONE, {"cluster": "main", "resource": "memory", "price_per_hour": "1"}, 201),
    Call("DELETE rates/$rate/", OPERATOR, EVERYONE, status=204),
    Call("POST estimates/", EVERYONE, body={"cluster": "main", "size": {"cpu": "2"}}),
    Call("GET requests/$request/estimate/", READERS),
    Call("GET statements/", EVERYONE),
    *(Call(f"GET statements/$month/{part}", EVERYONE) for part in PARTS),
    Call("GET statements/$month/lines/?under=$vision", SEERS),
    Call("POST statements/$month/close/", OPERATOR, EVERYONE, {"accept": True}),
    Call("GET statement-lines/$line/usage/", READERS),
]
ROWS = {"grants": "grant", "splits": "split", "rates": "rate", "statements": "month", "statement-lines": "line"}
fill = filled.fill


def grow(campus, tenants):
    grant, line = (Grant.objects.values().last(), Line.objects.values().last())
    made = Grant.objects.bulk_create(Grant(**grant | {"id": None, "tenant_id": t.pk, "holder": t.pk}) for t in tenants)
    Entry.objects.bulk_create(
        Entry(grant=row, kind="usage", amount=-1, day=calendar.day_of(row.created_at)) for row in made
    )
    Line.objects.bulk_create(Line(**line | {"id": None, "tenant_id": t.pk, "path": t.path}) for t in tenants)
