"""Routes of the REST API."""

from django.urls import include, path, re_path

from portal.api import PACKAGES
from portal.api.audit import Audit
from portal.api.clusters import Clusters
from portal.api.conventions.bearer import RENEWAL_ROUTE
from portal.api.conventions.calls import NoSuchCall
from portal.api.conventions.routing import CLUSTER, QUOTA, TENANT, route
from portal.api.namespaces import Namespaces
from portal.api.notifications import Notifications
from portal.api.people import People
from portal.api.quota import Allocations, Quota
from portal.api.requests import Deciders, Requests
from portal.api.roles import Groups, Memberships, Roles
from portal.api.schema import Docs, Schema
from portal.api.site import Site
from portal.api.tokens import Tokens
from portal.api.tree import Tenants

urlpatterns = [
    route("tenants/", Tenants, get="list_tenants", post="create_tenant"),
    route(TENANT, Tenants, get="get_tenant", patch="change_tenant", delete="delete_tenant"),
    route(f"{TENANT}quota/", Quota, get="list_tenant_quota"),
    route(QUOTA, Quota, get="get_quota", patch="set_quota"),
    route(f"{QUOTA}chain/", Quota, get="list_quota_chain"),
    route(f"{QUOTA}history/", Quota, get="list_usage_history"),
    route(f"{QUOTA}child-default/", Quota, get="get_child_default", patch="set_child_default"),
    route(f"{TENANT}unlimited/", Quota, get="list_unlimited"),
    route(f"{CLUSTER}quota/", Quota, get="list_cluster_quota"),
    route("allocations/<int:id>/", Allocations, delete="end_boost"),
    route("requests/", Requests, get="list_requests", post="create_request"),
    route("requests/<int:id>/", Requests, get="get_request"),
    route("requests/<int:id>/approve/", Requests, post="approve_request"),
    route("requests/<int:id>/deny/", Requests, post="deny_request"),
    route("requests/<int:id>/pass-up/", Requests, post="pass_request_up"),
    route("requests/<int:id>/withdraw/", Requests, post="withdraw_request"),
    route(f"{TENANT}deciders/", Deciders, get="get_deciders"),
    route("namespaces/", Namespaces, get="list_namespaces", post="create_namespace"),
    route("namespaces/<int:id>/", Namespaces, get="get_namespace", patch="change_namespace", delete="delete_namespace"),
    route("namespaces/<int:id>/restore/", Namespaces, post="restore_namespace"),
    route("namespaces/<int:id>/retry/", Namespaces, post="retry_namespace"),
    route("namespaces/<int:id>/holdings/", Namespaces, get="list_holdings"),
    route("namespaces/<int:id>/history/", Namespaces, get="list_namespace_history"),
    route("refusals/", Namespaces, get="list_refusals"),
    route("memberships/", Memberships, get="list_memberships", post="create_membership"),
    route(
        "memberships/<int:id>/",
        Memberships,
        get="get_membership",
        patch="change_membership",
        delete="delete_membership",
    ),
    route(f"{TENANT}roles/", Roles, get="list_roles"),
    route("group-mappings/", Groups, get="list_group_mappings", post="create_group_mapping"),
    route("group-mappings/<int:id>/", Groups, get="get_group_mapping", delete="delete_group_mapping"),
    route("me/", People, get="get_me"),
    route("people/", People, get="list_people"),
    route("people/<int:id>/", People, get="get_person", patch="change_person"),
    route("people/<int:id>/offboard/", People, post="offboard_person"),
    route("people/<int:id>/reinstate/", People, post="reinstate_person"),
    route("tokens/", Tokens, get="list_tokens", post="create_token"),
    route("tokens/<int:id>/", Tokens, get="get_token", delete="revoke_token"),
    route("notifications/", Notifications, get="list_notifications"),
    route("notifications/read/", Notifications, post="mark_notifications_read"),
    route("audit/", Audit, get="list_audit_entries"),
    route("clusters/", Clusters, get="list_clusters", post="register_cluster"),
    route(CLUSTER, Clusters, get="get_cluster", patch="change_cluster"),
    route(f"{CLUSTER}retry/", Clusters, post="retry_cluster"),
    route(f"{CLUSTER}kubeconfig/", Clusters, post="issue_kubeconfig"),
    route(f"{CLUSTER}credential/", Clusters, RENEWAL_ROUTE, post="issue_credential"),
    route("install-manifest/", Clusters, get="get_install_manifest"),
    route("settings/", Site, get="get_settings", patch="change_settings"),
    route("health/", Site, get="get_health"),
    *(path("", include(f"portal.api.{package}.urls")) for package in PACKAGES),
    path("schema/", Schema.as_view(), name="api-schema"),
    path("docs/", Docs.as_view(), name="api-docs"),
    re_path("", NoSuchCall.as_view()),
]
