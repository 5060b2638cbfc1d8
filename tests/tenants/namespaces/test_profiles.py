"""Who can have which profile, and what may be in one. tests/cluster shows what a cluster makes of them."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tenants.lifecycle.tenants import move_namespace, move_tenant
from tenants.namespaces import manifests
from tenants.namespaces.actions import set_profile
from tenants.namespaces.models import Namespace, Profile
from tenants.namespaces.profiles import actions, grants, queries
from tenants.namespaces.profiles.rules import CLEANERS
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken, Unavailable
from tests.cast import acting
from tests.tenants.namespaces.samples import granted


def stored(namespace):
    return Namespace.objects.select_related("tenant").get(pk=namespace.pk)


def test_an_admin_picks_only_what_is_granted_at_or_above_the_tenant(campus):
    above, beside = granted(campus.science, "Above").profile, granted(campus.optics, "Beside").profile
    below, head = granted(campus.tenant(campus.vision, "Team"), "Below").profile, acting(campus.head)

    assert set_profile(actor=head, namespace=campus.vision_ns, profile=above).profile == above
    for profile in (beside, below):
        with pytest.raises(RuleBroken, match="is not granted to Vision Lab"):
            set_profile(actor=head, namespace=campus.vision_ns, profile=profile)
    assert set(queries.profiles(acting(campus.student))) == {above, below}
    assert not queries.profiles(acting(campus.historian))


def test_a_new_namespace_starts_with_the_nearest_default(campus):
    granted(campus.science, "Wide", is_default=True)
    granted(campus.vision, "Replaced", is_default=True)
    granted(campus.vision, "Near", is_default=True)
    granted(campus.optics, "Only offered")

    made = [campus.namespace(tenant, f"new-{tenant.slug}") for tenant in (campus.vision, campus.optics, campus.history)]

    assert [str(manifests.profile_of(row)) for row in made] == ["Near", "Wide", "Standard"]
    assert stored(campus.vision_ns).profile is None


def test_withdrawing_takes_it_only_from_those_with_no_other_grant(campus):
    wide = granted(campus.physics, "Wide")
    grants.grant_profile(actor=SYSTEM, profile=wide.profile, tenant=campus.optics)
    for namespace in (campus.vision_ns, campus.optics_ns):
        set_profile(actor=SYSTEM, namespace=namespace, profile=wide.profile)
    campus.sync()

    grants.withdraw_grant(actor=SYSTEM, grant=wide)

    vision, optics = stored(campus.vision_ns), stored(campus.optics_ns)
    assert (vision.profile, vision.in_sync, optics.profile, optics.in_sync) == (None, False, wide.profile, True)
    assert campus.leader.notifications.filter(title__contains="back on the standard").count() == 1
    with pytest.raises(RuleBroken, match="used by optics"):
        actions.delete_profile(actor=SYSTEM, profile=wide.profile)


@pytest.mark.parametrize("what", ["namespace", "tenant"])
def test_what_moves_out_from_under_a_grant_loses_the_profile_before_its_push(campus, what):
    profile = granted(campus.physics, "Wide").profile
    rows = [set_profile(actor=SYSTEM, namespace=row, profile=profile) for row in (campus.vision_ns, campus.optics_ns)]
    assert not grants.drop_ungranted(list(map(stored, rows)))
    if what == "namespace":
        move_namespace(actor=SYSTEM, namespace=campus.vision_ns, tenant=campus.chemistry)
    else:
        move_tenant(actor=SYSTEM, tenant=campus.vision, parent=campus.chemistry)

    assert grants.drop_ungranted(list(map(stored, rows)))
    assert [stored(row).profile for row in rows] == [None, profile]


def test_a_push_without_profiles_asks_the_database_nothing_about_them(campus):
    rows = list(Namespace.objects.select_related("tenant", "profile"))
    with CaptureQueriesContext(connection) as made:
        grants.drop_ungranted(rows)
        wanted = [manifests.guard_rails(row, campus.cluster) for row in rows]
    assert len(made) == 0
    assert [body["metadata"]["name"] for body in wanted[0]] == ["tenure-isolation", "tenure-defaults"]


def test_a_cluster_that_does_not_answer_stops_the_save_unless_it_is_skipped(campus):
    with pytest.raises(Unavailable, match="could not be tried on main"):
        actions.create_profile(actor=SYSTEM, name="Untried")
    assert not Profile.objects.exists()
    actions.create_profile(actor=SYSTEM, name="Untried", skip_unreachable=True)
    with pytest.raises(RuleBroken, match="already a profile"):
        actions.create_profile(actor=SYSTEM, name="UNTRIED")


def test_a_change_reaches_its_namespaces_unless_only_words_changed(campus):
    profile = granted(campus.physics, "Wide").profile
    set_profile(actor=SYSTEM, namespace=campus.vision_ns, profile=profile)
    campus.sync()
    profile = actions.change_profile(actor=SYSTEM, profile=profile, description="For agents.")
    assert not Namespace.objects.behind()
    actions.change_profile(actor=SYSTEM, profile=profile, daemon_sets=True, skip_unreachable=True)
    assert list(Namespace.objects.behind()) == [campus.vision_ns]


def one(kind="ConfigMap", metadata="name: a", more=""):
    return f"{{apiVersion: v1, kind: {kind}, metadata: {{{metadata}}}, {more}}}"


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
REFUSED = [
    ("extra_objects", one(metadata="name: a, namespace: kube-system"), "leave out metadata.namespace"),
    ("extra_objects", one(metadata="name: ../../x"), "name is missing or not valid"),
    ("extra_objects", one(metadata="name: tenure-defaults"), "Tenure's own"),
    ("extra_objects", one(metadata="name: a, labels: {tenure.internal/mode: x}"), "no key under"),
    ("extra_objects", one("Secret"), "plain text"),
    ("extra_objects", one("PersistentVolumeClaim"), "data would be deleted"),
    ("extra_objects", one("ServiceAccount", "name: default"), "Kubernetes' own"),
    ("extra_objects", one("RoleBinding", more="roleRef: {name: tenure}"), "own account"),
    ("extra_objects", one(more="data: {day: 2027-01-01}"), "in quotes"),
    ("extra_objects", one(more="data: {1: a}"), "in quotes"),
    ("extra_objects", f"{one()}\n---\n{one()}", "Object 2: ConfigMap/a is given twice"),
    ("extra_objects", "\n---\n".join(one(metadata=f"name: a{n}") for n in range(21)), "20 extra objects at most"),
    ("extra_objects", "just words", "needs apiVersion"),
    ("extra_objects", "a: [", "not valid YAML"),
    ("extra_objects", "#" * 70_000, "64 KiB"),
    ("extra_objects", "[" * 1000, "levels deep"),
    ("extra_objects", ALIASES, "aliases expand"),
    ("labels", {"tenure.internal/mode": "observe"}, "cannot set it"),
    ("labels", {"pod-security.kubernetes.io/enforce-version": "v1.0"}, "cannot set it"),
    ("labels", {"two words": "a"}, "not a label's key"),
    ("labels", {"index": "${person}"}, "must be up to 63"),
    ("roles", {"member": ["tenure-counter"]}, "not a role that Tenure hands out"),
    ("roles", {"finance": ["view"]}, "viewer, member, admin"),
    ("default_requests", {"memory": "512"}, "Did you mean 512Mi"),
    ("default_requests", {"nvidia.com/gpu": "1"}, "Defaults can be given for"),
    ("pod_security", "open", "privileged, baseline, restricted"),
]


@pytest.mark.parametrize(("field", "value", "why"), REFUSED, ids=[why for *_, why in REFUSED])
def test_bad_settings_are_refused_by_field_and_cause(field, value, why):
    with pytest.raises(BadInput, match=why) as refusal:
        CLEANERS[field](value)
    assert refusal.value.field == field


def test_a_label_that_grows_past_63_characters_is_cut_to_a_valid_one(campus):
    row = Namespace(
        tenant=campus.vision, name="a" * 58 + "-long", profile=Profile(labels={"index": "k8s-${namespace}"})
    )
    assert manifests.namespace_object(row)["metadata"]["labels"]["index"] == "k8s-" + "a" * 58
