"""Routes of the dashboard."""

from collections.abc import Callable

from django.http import HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from portal.web import (
    activity,
    credentials,
    fields,
    home,
    namespaces,
    operations,
    people,
    quota,
    requests,
    roles,
    standing,
    tenants,
    tree,
)

PAGE, BUTTON, FORM = ["GET", "HEAD"], ["POST"], ["GET", "HEAD", "POST"]


def route(methods: list[str], pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
    return path(pattern, require_http_methods(methods)(view), name=name)


urlpatterns = [
    route(PAGE, "", home.home, "home"),
    route(FORM, "connect/", credentials.connect, "connect"),
    route(PAGE, "tenants/", tree.tree, "tree"),
    route(PAGE, "tenants/choices/", fields.tenant_choices, "tenant-choices"),
    route(PAGE, "tenants/<int:pk>/", tenants.overview, "tenant"),
    route(PAGE, "tenants/<int:pk>/branch/", tree.branch, "tenant-branch"),
    route(PAGE, "tenants/<int:pk>/usage/", standing.usage, "tenant-usage"),
    route(PAGE, "tenants/<int:pk>/children/", tenants.children, "tenant-children"),
    route(FORM, "tenants/<int:pk>/children/new/", tenants.add, "tenant-add"),
    route(FORM, "tenants/<int:pk>/rename/", tenants.rename, "tenant-rename"),
    route(FORM, "tenants/<int:pk>/move/", tenants.move, "tenant-move"),
    route(FORM, "tenants/<int:pk>/delete/", tenants.delete, "tenant-delete"),
    route(FORM, "tenants/<int:pk>/quota/", quota.delegate, "tenant-quota"),
    route(FORM, "tenants/<int:pk>/default-quota/", quota.child_default, "tenant-default"),
    route(FORM, "boosts/<int:pk>/end/", quota.end_boost, "boost-end"),
    route(PAGE, "tenants/<int:pk>/namespaces/", tenants.namespaces_below, "tenant-namespaces"),
    route(FORM, "tenants/<int:pk>/namespaces/new/", namespaces.new, "namespace-new"),
    route(PAGE, "namespaces/", namespaces.listing, "namespaces"),
    route(PAGE, "namespaces/<int:pk>/", namespaces.detail, "namespace"),
    route(FORM, "namespaces/<int:pk>/move/", namespaces.move, "namespace-move"),
    route(FORM, "namespaces/<int:pk>/mode/", namespaces.mode, "namespace-mode"),
    route(FORM, "namespaces/<int:pk>/delete/", namespaces.delete, "namespace-delete"),
    route(BUTTON, "namespaces/<int:pk>/restore/", namespaces.restore, "namespace-restore"),
    route(BUTTON, "namespaces/<int:pk>/retry/", namespaces.retry, "namespace-retry"),
    route(FORM, "tenants/<int:pk>/requests/new/", requests.new, "request-new"),
    route(PAGE, "requests/", requests.listing, "requests"),
    route(PAGE, "requests/<int:pk>/", requests.detail, "request"),
    route(FORM, "requests/<int:pk>/approve/", requests.approve, "request-approve"),
    route(FORM, "requests/<int:pk>/deny/", requests.deny, "request-deny"),
    route(FORM, "requests/<int:pk>/pass-up/", requests.pass_up, "request-pass-up"),
    route(FORM, "requests/<int:pk>/withdraw/", requests.withdraw, "request-withdraw"),
    route(PAGE, "tenants/<int:pk>/people/", roles.in_tenant, "tenant-people"),
    route(FORM, "tenants/<int:pk>/people/new/", roles.add, "role-new"),
    route(FORM, "roles/<int:pk>/", roles.change, "role-change"),
    route(FORM, "roles/<int:pk>/remove/", roles.remove, "role-remove"),
    route(FORM, "tenants/<int:pk>/groups/new/", roles.map_group, "group-map"),
    route(FORM, "groups/<int:pk>/remove/", roles.unmap_group, "group-unmap"),
    route(PAGE, "people/", people.listing, "people"),
    route(PAGE, "people/<int:pk>/", people.detail, "person"),
    route(FORM, "people/<int:pk>/offboard/", people.offboard, "person-offboard"),
    route(FORM, "people/<int:pk>/operator/", people.operator_flag, "person-operator"),
    route(BUTTON, "people/<int:pk>/reinstate/", people.reinstate, "person-reinstate"),
    route(PAGE, "tokens/", credentials.token_list, "tokens"),
    route(FORM, "tokens/new/", credentials.new_token, "token-new"),
    route(FORM, "tokens/<int:pk>/revoke/", credentials.revoke_token, "token-revoke"),
    route(PAGE, "notifications/", activity.inbox, "notifications"),
    route(BUTTON, "notifications/read/", activity.read_all, "notifications-read"),
    route(BUTTON, "notifications/<int:pk>/", activity.follow, "notification"),
    route(PAGE, "audit/", activity.trail, "audit"),
    route(PAGE, "operator/", operations.overview, "operations"),
    route(PAGE, "operator/manifest.yaml", operations.manifest, "cluster-manifest"),
    route(FORM, "operator/clusters/new/", operations.register, "cluster-new"),
    route(FORM, "operator/clusters/<int:pk>/", operations.change, "cluster-change"),
    route(BUTTON, "operator/clusters/<int:pk>/retry/", operations.retry, "cluster-retry"),
    route(FORM, "operator/personal-tenants/", operations.personal_tenants, "personal-tenants"),
]
