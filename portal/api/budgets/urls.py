"""Routes for grants, rates and statements."""

from portal.api.budgets.grants import Grants, Splits, TenantBudget
from portal.api.budgets.rates import Estimates, Rates
from portal.api.budgets.statements import Lines, Statements
from portal.api.conventions.routing import TENANT, route

GRANT, MONTH = "grants/<int:id>/", "statements/<int:id>/"

urlpatterns = [
    route("grants/", Grants, get="list_grants", post="create_grant"),
    route(GRANT, Grants, get="get_grant", patch="change_grant"),
    route(f"{GRANT}amend/", Grants, post="amend_grant"),
    route(f"{GRANT}correct/", Grants, post="correct_grant"),
    route(f"{GRANT}close/", Grants, post="close_grant"),
    route(f"{GRANT}journal/", Grants, get="list_journal"),
    route(f"{GRANT}burn/", Grants, get="list_burn"),
    route(f"{TENANT}budget/", TenantBudget, get="get_budget"),
    route(f"{TENANT}splits/", TenantBudget, get="list_splits"),
    route("splits/", Splits, post="create_split"),
    route("splits/<int:id>/", Splits, delete="delete_split"),
    route("rates/", Rates, get="list_rates", post="create_rate"),
    route("rates/<int:id>/", Rates, delete="delete_rate"),
    route("estimates/", Estimates, post="estimate"),
    route("requests/<int:id>/estimate/", Estimates, get="get_request_estimate"),
    route("statements/", Statements, get="list_statements"),
    route(MONTH, Statements, get="get_statement"),
    route(f"{MONTH}lines/", Statements, get="list_statement_lines"),
    route(f"{MONTH}entries/", Statements, get="list_statement_entries"),
    route(f"{MONTH}costs/", Statements, get="list_costs"),
    route(f"{MONTH}review/", Statements, get="get_review"),
    route(f"{MONTH}close/", Statements, post="close_month"),
    route(f"{MONTH}csv/", Statements, get="export_csv"),
    route(f"{MONTH}xlsx/", Statements, get="export_xlsx"),
    route("statement-lines/<int:id>/usage/", Lines, get="list_usage_records"),
]
