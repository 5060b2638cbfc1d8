"""What holds for every action: an audit row, and no way in for a read-only token or from another branch."""

import importlib
import inspect
import pkgutil
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

import tenants
from tenants.clusters import actions as clusters
from tenants.lifecycle import adoption, detaching, people
from tenants.lifecycle import tenants as lifecycle
from tenants.namespaces import actions as namespaces
from tenants.namespaces.profiles import actions as profiles
from tenants.namespaces.profiles import grants
from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.actions import roles, tokens, tree
from tenants.org.errors import Forbidden, NotFound
from tenants.org.models import AuditEntry
from tenants.quota import actions as quota
from tenants.quota import requests
from tenants.quota.models import Allocation
from tests.cast import acting
from tests.tenants.namespaces.samples import adopted, granted, unmanaged
from tests.tenants.reading import with_token

TOPICS = ("org", "clusters", "quota", "namespaces", "lifecycle")
# They store nothing that anyone decided.
READS = {
    "mark_read",
    "exec_credential",
    "preview_quota",
    "preview_move",
    "preview_namespace_move",
    "preview_offboarding",
}


@pytest.fixture
def writes(campus):
    """Arguments for each action, all within Science."""
    more = {"tenant": campus.vision, "cluster": campus.cluster, "quota": {"cpu": {"limit": 8}}}
    student, tomorrow = acting(campus.student), timezone.now() + timedelta(days=1)
    campus.quota(campus.vision, 4)
    requests.approve(actor=SYSTEM, request=requests.ask(actor=student, reason="Soon.", until=tomorrow, **more))
    request = {"request": requests.ask(actor=student, reason="For good.", **more)}
    membership, namespace = {"membership": campus.student.memberships.get()}, {"namespace": campus.vision_ns}
    role = {"tenant": campus.vision, "role": "member"}
    people.offboard(actor=SYSTEM, user=campus.stranger)
    grant, observed = granted(campus.physics, "Wide"), {"namespace": adopted(campus.cluster, campus.vision, "old")}
    profile, cluster = {"profile": grant.profile}, {"cluster": campus.cluster}
    return {
        lifecycle.create_tenant: {"parent": campus.vision, "name": "Team"},
        lifecycle.move_tenant: {"tenant": campus.optics, "parent": campus.chemistry},
        lifecycle.delete_tenant: {"tenant": campus.chemistry},
        lifecycle.move_namespace: {"tenant": campus.optics, **namespace},
        tree.rename_tenant: {"tenant": campus.vision, "name": "Sight"},
        tree.set_personal_parent: {"parent": campus.chemistry},
        roles.add_member: {"email": "new@example.edu", **role},
        roles.change_membership: {"role": "viewer", "ends_at": None, **membership},
        roles.remove_member: membership,
        roles.map_group: {"group": "new", **role},
        roles.unmap_group: {"mapping": roles.map_group(actor=SYSTEM, group="old", **role)},
        roles.set_operator: {"user": campus.dean, "is_operator": True},
        tokens.create_token: {"name": "theirs", "user": campus.student},
        tokens.revoke_token: {"token": with_token(campus.student).token},
        people.offboard: {"user": campus.student, "under": campus.vision},
        people.reinstate: {"user": campus.stranger},
        quota.set_quota: more,
        quota.set_child_default: more,
        quota.end_boost: {"allocation": Allocation.objects.get(source="boost")},
        requests.ask: {"reason": "Again.", **more},
        requests.approve: request,
        requests.deny: {"answer": "No.", **request},
        requests.pass_up: request,
        requests.withdraw: request,
        namespaces.create_namespace: {"tenant": campus.vision, "cluster": campus.cluster, "name": "new"},
        namespaces.set_mode: {"mode": "observe", **namespace},
        namespaces.delete_namespace: namespace,
        namespaces.restore_namespace: {
            "namespace": namespaces.delete_namespace(actor=SYSTEM, namespace=campus.optics_ns)
        },
        namespaces.retry_namespace: namespace,
        namespaces.set_profile: namespace | profile,
        namespaces.set_guard_rails: {"guard_rails": ["pod_security"], **observed},
        profiles.create_profile: {"name": "New", "skip_unreachable": True},
        profiles.change_profile: {"name": "Wider", **profile},
        profiles.delete_profile: profile,
        grants.grant_profile: {"tenant": campus.vision, **profile},
        grants.withdraw_grant: {"grant": grant},
        adoption.adopt_namespaces: {"tenant": campus.vision, "uids": [unmanaged(campus.cluster, "x").uid], **cluster},
        adoption.enforce_namespace: observed,
        adoption.enforce_subtree: {"tenant": campus.physics},
        adoption.release_namespace: namespace,
        detaching.detach_cluster: cluster,
        detaching.forget_cluster: cluster,
        clusters.register_cluster: {
            "name": "b",
            "server": "https://k8s.invalid",
            "ca": campus.cluster.ca,
            "token": "t",
        },
        clusters.change_cluster: {"cluster": campus.cluster, "token": "t"},
        clusters.retry_cluster: {"cluster": campus.cluster},
    }


def fresh(arguments):
    return {name: type(a).objects.get(pk=a.pk) if hasattr(a, "pk") else a for name, a in arguments.items()}


def test_the_table_has_every_action(writes):
    modules = [m.name for m in pkgutil.walk_packages(tenants.__path__, "tenants.") if m.name.split(".")[1] in TOPICS]
    found = {
        name
        for module in modules
        for name, function in inspect.getmembers(importlib.import_module(module), inspect.isfunction)
        if (actor := inspect.signature(function).parameters.get("actor")) and actor.kind is actor.KEYWORD_ONLY
    }

    # A kubeconfig takes a cluster, or is tested with the namespaces.
    assert found - READS - {"issue_kubeconfig"} == {action.__name__ for action in writes}


def test_each_leaves_an_audit_row_that_another_branch_cannot_read(campus, writes):
    elsewhere = list(audit.entries(acting(campus.historian)))
    for action, arguments in writes.items():
        with transaction.atomic():
            action(actor=acting(campus.operator), **fresh(arguments))
            assert AuditEntry.objects.filter(actor=campus.operator.email).exists(), action
            assert list(audit.entries(acting(campus.historian))) == elsewhere, action
            transaction.set_rollback(True)


def test_a_read_only_token_does_none(campus, writes):
    actor = with_token(campus.operator, read_only=True)
    for action, arguments in writes.items():
        with pytest.raises(Forbidden, match="read-only"):
            action(actor=actor, **arguments)


@pytest.mark.parametrize("outsider", ["historian", "confined operator"])
def test_another_branch_does_none_and_learns_no_name(campus, writes, outsider):
    actor = acting(campus.historian) if outsider == "historian" else with_token(campus.operator, subtree=campus.history)
    for action, arguments in writes.items():
        with pytest.raises((NotFound, Forbidden)) as refusal:
            action(actor=actor, **arguments)
        for name in ("science", "physics", "vision", "optics", "chemistry", "@"):
            assert name not in refusal.value.message.lower(), action
