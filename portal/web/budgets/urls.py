"""Routes of the pages for grants, rates and statements."""

from portal.web.budgets import funding, grants, panels, rates, statements
from portal.web.routing import FORM, PAGE, route

GRANT, MONTH, TENANT = "grants/<int:pk>/", "statements/<int:pk>/", "tenants/<int:pk>/"

urlpatterns = [
    route(PAGE, "grants/", grants.listing, "grants"),
    route(PAGE, "grants/new/", grants.choose_tenant, "grant-for"),
    route(FORM, f"{TENANT}grants/new/", grants.new, "grant-new"),
    route(PAGE, GRANT, grants.detail, "grant"),
    route(FORM, f"{GRANT}allocate/", grants.allocate, "grant-allocate"),
    route(FORM, f"{GRANT}amend/", grants.amend, "grant-amend"),
    route(FORM, f"{GRANT}change/", grants.change, "grant-change"),
    route(FORM, f"{GRANT}correct/", grants.correct, "grant-correct"),
    route(FORM, f"{GRANT}close/", grants.close, "grant-close"),
    route(PAGE, f"{TENANT}budget/", funding.budget, "tenant-budget"),
    route(FORM, f"{TENANT}split/", funding.split, "split-new"),
    route(FORM, "splits/<int:pk>/delete/", funding.delete_split, "split-delete"),
    route(PAGE, "rates/", rates.listing, "rates"),
    route(FORM, "rates/new/", rates.new, "rate-new"),
    route(FORM, "rates/<int:pk>/delete/", rates.delete, "rate-delete"),
    route(PAGE, "statements/", statements.listing, "statements"),
    route(PAGE, MONTH, statements.detail, "statement"),
    route(PAGE, f"{MONTH}print/", statements.printable, "statement-print"),
    route(PAGE, f"{MONTH}file/", statements.download, "statement-file"),
    route(FORM, f"{MONTH}close/", statements.close, "statement-close"),
    route(PAGE, "statements/lines/<int:pk>/", statements.line, "statement-line"),
    route(PAGE, "grants/holds/", panels.own_holds, "home-holds"),
    route(PAGE, f"{TENANT}hold/", panels.hold, "tenant-hold"),
    route(PAGE, "namespaces/<int:pk>/cost/", panels.namespace_cost, "namespace-cost"),
    route(PAGE, "requests/<int:pk>/estimate/", panels.request_estimate, "request-estimate"),
]
