"""Exporting the organisation and applying it."""

import io
from datetime import timedelta

import pytest
import yaml
from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

from tenants.lifecycle.people import offboard, signed_in
from tenants.namespaces.actions import set_mode
from tenants.namespaces.models import Namespace
from tenants.org import queries as org
from tenants.org.access import SYSTEM
from tenants.org.actions import roles, tree
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.org.models import AuditEntry, Push, Tenant, User
from tenants.quota.actions import set_child_default, set_quota
from tenants.sources.orgfile import reading
from tenants.sources.orgfile.apply import apply
from tenants.sources.orgfile.export import export
from tests.cast import acting, pod
from tests.tenants.org.test_safe_yaml import LAUGHS
from tests.tenants.reading import with_token


def applied(text, actor=SYSTEM, **options):
    text = text if isinstance(text, str) else yaml.safe_dump(text, sort_keys=False)
    return [str(change) for change in apply(actor=actor, text=text, **options).changes]


def parsed(tenant=None):
    """The export, and its tenants by key."""
    top = yaml.safe_load(export(SYSTEM, tenant))

    def walk(entry):
        return [entry, *(below for child in entry.get("tenants", ()) for below in walk(child))]

    return top, {entry["key"]: entry for entry in walk(top)}


def test_export_apply_to_an_empty_installation_and_export_again_gives_the_same_file(campus):
    for tenant, figures in ((campus.root, [100]), (campus.science, [50, 20]), (campus.physics, ["10500m", 5])):
        campus.quota(tenant, *figures)
    campus.quota(campus.history, 0, resource="nvidia.com/gpu")
    on = {"actor": SYSTEM, "tenant": campus.physics, "cluster": campus.cluster}
    set_quota(quota={"memory": {"limit": "1.5Gi"}}, priority_class="urgent", **on)
    set_child_default(quota={"cpu": {"limit": 2, "guarantee": 1}}, **on)
    campus.person("intern", "viewer", campus.optics, ends_at=timezone.now() + timedelta(days=3))
    roles.map_group(actor=SYSTEM, group="staff: #1", tenant=campus.science, role="viewer")
    set_mode(actor=SYSTEM, namespace=campus.optics_ns, mode="observe")
    for name in ("No", "1.10", "null", "~", "Études: 日本 🔬", "2030-01-01", "<<", "Optics", "Alpha"):
        campus.tenant(campus.humanities, name)
    tree.rename_tenant(actor=SYSTEM, tenant=campus.root, name="Sample University")
    tree.rename_tenant(actor=SYSTEM, tenant=campus.vision, name="Sight")
    tree.set_personal_parent(actor=SYSTEM, parent=campus.chemistry)
    signed_in(campus.student)
    first = export(SYSTEM)

    Namespace.objects.all().delete()
    AuditEntry.objects.all().delete()
    for tenant in Tenant.objects.exclude(parent=None).order_by("-path"):
        tenant.delete()
    User.objects.all().delete()
    campus.root.allocations.all().delete()
    tree.rename_tenant(actor=SYSTEM, tenant=campus.root, name="Organisation")
    assert export(SYSTEM) == "version: 1\nname: Organisation\nkey: root\n"
    applied(first)

    assert export(SYSTEM) == first
    for words in ("cpu: {limit: 10500m, guarantee: 5}", "memory@urgent", "personal_for", "until", "mode: observe"):
        assert words in first
    written = AuditEntry.objects.count()
    assert applied(first, remove=True) == []
    assert AuditEntry.objects.count() == written


def test_a_dry_run_gives_the_differences_and_changes_nothing(campus):
    campus.quota(campus.vision, 4)
    text = """
        name: Physics
        key: physics
        tenants:
          - name: Vision Lab
            quota: {main: {cpu: 6}}
          - name: Lasers
            roles: {admin: New@example.edu}
            namespaces: [{name: lasers, cluster: main}]
    """
    before = export(SYSTEM)

    preview = applied(text, dry_run=True)

    assert export(SYSTEM) == before
    assert preview == [
        "+ tenant Lasers",
        "+ namespace Lasers: lasers on main",
        "~ quota Vision Lab: cpu limit on main 4 → 6",
        "+ role Lasers: new@example.edu as admin",
    ]
    assert (applied(text), applied(text)) == (preview, [])


def test_it_is_judged_on_its_end_state(campus):
    for tenant, figures in [(campus.science, (20, 10)), (campus.physics, (20, 10))]:
        campus.quota(tenant, *figures)
    campus.quota(campus.vision, 20, 8)
    campus.quota(campus.optics, 20, 2)
    top, by_key = parsed()
    vision, optics = by_key["vision-lab"], by_key["optics"]

    vision["quota"], optics["quota"] = optics["quota"], vision["quota"]
    vision["name"], optics["name"] = optics["name"], vision["name"]
    assert len(applied(top)) == 4
    for key, guarantee in (("science", 5), ("physics", 5), ("vision-lab", 1), ("optics", 4)):
        by_key[key]["quota"] = {"main": {"cpu": {"limit": 5, "guarantee": guarantee}}}
    applied(top)

    assert parsed()[1]["vision-lab"] == vision


def test_a_child_and_its_parent_can_change_places_and_full_tenants_can_swap_namespaces(campus):
    campus.quota(campus.vision, 2)
    campus.quota(campus.optics, 2)
    campus.sync(pod("vision", "a", cpu="2"), pod("optics", "b", cpu="2"))
    top, by_key = parsed()
    vision, optics, history, humanities = (by_key[key] for key in ("vision-lab", "optics", "history", "humanities"))
    both = optics["namespaces"] + vision["namespaces"]
    with pytest.raises(RuleBroken, match=r"Line \d+: CPU on main: there is no room in Optics"), transaction.atomic():
        vision["namespaces"], optics["namespaces"] = [], both
        applied(top)

    vision["namespaces"], optics["namespaces"] = both[:1], both[1:]
    top["tenants"][0], history["tenants"] = history, [humanities]
    del humanities["tenants"]
    applied(top)

    assert parsed()[0] == top


def test_what_is_left_out_goes_only_with_the_flag_and_never_a_namespace(campus):
    campus.quota(campus.physics, 8)
    campus.quota(campus.vision, 4)
    text = "name: Science\nkey: science\ntenants: [{name: Physics, roles: {admin: [head@example.edu]}}]"

    outcome = apply(actor=SYSTEM, text=text)
    assert outcome.changes == []
    assert "= tenant Chemistry" in map(str, outcome.kept)
    applied(text, remove=True)

    assert not Tenant.objects.filter(name="Chemistry").exists()
    assert list(org.people(SYSTEM).filter(memberships__tenant__path__startswith=campus.science.path)) == [campus.head]
    assert Namespace.objects.filter(delete_asked_at=None).count() == 4
    assert (campus.physics.allocations.count(), campus.vision.allocations.get().limit) == (0, 4000)
    assert applied(text, remove=True) == []


def test_removal_leaves_alone_what_gitlab_and_sign_in_made(campus, bio, gitlab):
    text = export(SYSTEM)
    gitlab.project("code", gitlab.group("lab", bio.top))
    gitlab.group("empty", bio.top)
    bio.synced()
    tree.set_personal_parent(actor=SYSTEM, parent=campus.history)
    roles.map_group(actor=SYSTEM, group="staff", tenant=campus.root, role="viewer")
    signed_in(campus.student, ["staff"])

    assert applied(text, remove=True) == ["- group Organisation: staff as viewer"]
    assert ".invalid" not in export(SYSTEM)


def test_an_admin_has_their_subtree_and_nothing_more(campus):
    campus.quota(campus.physics, 8)
    head = acting(campus.head)
    text = export(head)
    assert text.startswith("version: 1\nname: Physics\n")
    assert applied(text, head) == applied(text.replace("cpu: {limit: 8}", ""), head, remove=True) == []
    assert export(head) == text
    assert export(with_token(campus.head, read_only=True)) == text

    for attempt, refusal, words in [
        (text.replace("limit: 8", "limit: 9"), Forbidden, "Line 6: Setting the quota of Physics"),
        ("name: Mine\nkey: science", Forbidden, "need the role admin"),
        ("name: Mine\nkey: history", NotFound, "No tenant has the key"),
        ("name: Physics\ntenants: [{name: Mine, key: history}]", RuleBroken, "Line 2: The key history is in use"),
        ("name: Physics\nnamespaces: [{name: history, cluster: main}]", RuleBroken, "Line 2: history is taken"),
        ("name: Physics\nnamespaces: [{name: a, cluster: main, mode: observe}]", Forbidden, "operator"),
        ("name: Physics\ntenants:" + "".join(f"\n- name: t{n}" for n in range(5100)), BadInput, "can add 5,000"),
        ("name: Physics\npersonal_for: head@example.edu", Forbidden, "operator"),
    ]:
        with pytest.raises(refusal, match=words):
            applied(attempt, head)
    for nobody in (acting(campus.student), acting(campus.dean), with_token(campus.head, read_only=True)):
        with pytest.raises(Forbidden):
            applied(text, nobody, dry_run=True)
    with pytest.raises(NotFound):
        export(head, campus.history)


def test_an_admin_can_hand_over_their_own_role(campus):
    applied(export(acting(campus.head)).replace("head@", "successor@"), acting(campus.head), remove=True)
    assert [role.user.email for role in campus.physics.memberships.all()] == ["successor@example.edu"]


def test_anchors_share_settings_and_a_role_that_has_ended_is_no_error(campus):
    text = """
        name: Chemistry
        key: chemistry
        tenants:
          - &lab {name: A, quota: {main: {cpu: 0.5, memory: 16 GiB}}}
          - {<<: *lab, name: B, roles: {member: [{email: old@example.edu, until: 2020-01-01}]}}
    """
    applied(text)
    quota = {"main": {"cpu": {"limit": "500m"}, "memory": {"limit": "16Gi"}}}
    assert parsed()[1]["b"] == {"name": "B", "key": "b", "quota": quota}


@pytest.mark.parametrize(
    ("fault", "refusal", "words"),
    [
        ("qouta: {}", BadInput, "Did you mean quota"),
        ("quota: {main: {cpu: lots}}", BadInput, "not a quantity"),
        ("quota: {cpu: 4}", BadInput, "under a cluster's name"),
        ("quota: {other: {cpu: 4}}", BadInput, "no cluster called other"),
        ("quota: {main: {cpu: 11}}", RuleBroken, "no limit under Organisation"),
        ("quota: {main: {cpu: {limit: 1, guarantee: 2}}}", RuleBroken, "more than its limit"),
        ("roles: {boss: [a@example.edu]}", BadInput, "Use viewer, member"),
        ("roles: {admin: [nobody]}", BadInput, "not an e-mail address"),
        ("roles: {admin: [stranger@example.edu]}", RuleBroken, "offboarded"),
        ("roles: {admin: [{email: a@example.edu, until: 01/02/2030}]}", BadInput, "not a time"),
        ("namespaces: [{name: kube-x, cluster: main}]", RuleBroken, "reserved"),
        ("namespaces: [{name: x}]", BadInput, "`cluster` is missing"),
        ("tenants: [{name: Twin}, {name: twin}]", BadInput, "a sibling called twin is on line 5 too"),
        ("tenants: [{name: Loop, key: root}]", RuleBroken, "top tenant"),
        ("name: Again", BadInput, "given twice"),
    ],
)
def test_an_error_gives_its_line_and_nothing_is_half_done(campus, fault, refusal, words):
    campus.quota(campus.root, 10)
    offboard(actor=SYSTEM, user=campus.stranger)
    before = export(SYSTEM)
    with pytest.raises(refusal, match=f"^Line 5: .*{words}"):
        applied(f"name: Organisation\ntenants:\n- name: Fine\n- name: Faulty\n  {fault}\n")
    assert export(SYSTEM) == before


def test_oversized_deep_alias_laden_and_empty_files_are_refused_before_the_database_is_asked(
    db, django_assert_num_queries
):
    for text, words in [
        (b" " * (reading.MAX_BYTES + 1), "larger than 32 MiB"),
        ("{name: a, tenants: [" * 40, "nested more than"),
        (LAUGHS, "aliases expand"),
        ("---\n", "empty"),
    ]:
        with django_assert_num_queries(0), pytest.raises(BadInput, match=words):
            reading.read(text)


def test_the_commands_export_and_apply(campus, tmp_path):
    def run(*arguments):
        call_command(*arguments, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    file = tmp_path / "organisation.yaml"
    file.write_text(run("export", "--key", "physics").replace("name: Optics", "name: Lenses"))

    assert run("apply", "--dry-run", file) == "~ tenant Lenses: renamed from Optics\nChanges that it would make: 1.\n"
    assert "Changes made: 1." in run("apply", file)
    file.write_text("name: [")
    with pytest.raises(CommandError, match="Line"):
        run("apply", file)


def test_each_change_of_a_file_is_audited_and_pushed_and_a_refused_file_leaves_nothing(campus):
    top, by_key = parsed(campus.physics)
    new = {"name": "Lasers", "quota": {"main": {"cpu": 1}}, "roles": {"member": ["new@example.edu"]}}
    by_key["optics"]["tenants"] = [new]
    AuditEntry.objects.all().delete()
    Push.objects.all().delete()

    User.objects.filter(pk=campus.historian.pk).update(is_active=False)
    new["roles"]["viewer"] = [campus.historian.email]
    with pytest.raises(RuleBroken, match="was offboarded"):
        applied(top, acting(campus.head))
    assert not (AuditEntry.objects.exists() or Push.objects.exists() or User.objects.filter(email="new@example.edu"))

    del new["roles"]["viewer"]
    applied(top, acting(campus.head))
    lasers = Tenant.objects.get(name="Lasers")
    entries = AuditEntry.objects.filter(tenant=lasers, actor=campus.head.email).order_by("pk")
    assert [entry.action for entry in entries] == ["tenant.created", "quota.set", "role.given"]
    assert set(Push.objects.values_list("only", "namespaces_under")) == {(lasers.pk, None), (lasers.pk, lasers.pk)}
