"""Importing a queues.yaml."""

import base64
import gzip
import textwrap

import pytest
from django.conf import settings

from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput
from tenants.org.models import AuditEntry, Tenant
from tenants.quota.actions import delegated_to
from tenants.schedulers import queries
from tenants.sources.yunikorn import import_queues
from tests.cast import acting

SAMPLES = settings.BASE_DIR.parent / "shared/data/yunikorn"
BARE = """\
partitions:
- name: default
  placementrules: [{name: provided}]
  queues:
  - name: root
    queues:
    - name: research
      submitacl: " staff"
      resources: {max: {vcore: 10, memory: 8Gi}}
      queues:
      - {name: "007", resources: {guaranteed: {vcore: 1500m}, max: {vcore: 4, nvidia.com/gpu: 0}}}
      - {name: no, resources: {guaranteed: {vcore: 2}}}
"""
INDENTED = textwrap.indent(BARE, "    ")
PACKED = base64.b64encode(gzip.compress(BARE.encode())).decode()


def run(campus, text, **more):
    return import_queues(**{"actor": SYSTEM, "text": text, "parent": campus.root, "cluster": campus.cluster} | more)


def quota_of(campus, name):
    rows = delegated_to(Tenant.objects.get(name=name), campus.cluster)
    return {resource: (row.limit, row.guarantee) for resource, row in rows.items()}


def one_queue(resources):
    return f"partitions: [{{queues: [{{name: lab, resources: {resources}}}]}}]"


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        BARE.replace("\n", "\r\n").encode("utf-8-sig"),
        BARE.encode("utf-16"),
        f"{BARE}---\n",
        f"queues.yaml: |\n{INDENTED}",
        f"kind: ConfigMap\ndata:\n  log.level: INFO\n  queues.yaml: |\n{INDENTED}",
        f"kind: Namespace\n---\nkind: ConfigMap\ndata:\n  batch.yaml: |\n{INDENTED}",
        f"kind: ConfigMap\ndata: {{queues.yaml: stale}}\nbinaryData: {{queues.yaml.gz: {PACKED}}}",
    ],
    ids=["bare", "windows", "utf-16", "trailing marker", "fragment", "configmap", "among objects", "compressed"],
)
def test_queues_become_tenants_with_their_figures_and_the_rest_is_listed(campus, text):
    outcome = run(campus, text)
    assert [(tenant.queue, tenant.depth) for tenant in outcome.tenants] == [
        ("root.research", 0),
        ("root.research.007", 1),
        ("root.research.no", 1),
    ]
    assert Tenant.objects.get(name="007").parent.parent == campus.root
    assert quota_of(campus, "research") == {"cpu": (10_000, 3500), "memory": (8 * 2**30, 0)}
    assert quota_of(campus, "007") == {"cpu": (4000, 1500), "nvidia.com/gpu": (0, 0)}
    assert [note[:2] for note in outcome.adjusted] == [("root.research", "CPU guarantee 3.5")]
    assert [note.what for note in outcome.left_out] == ["placementrules", "submitacl:  staff"]


def test_a_preview_says_the_same_and_stores_nothing_and_a_second_import_changes_nothing(campus):
    before = Tenant.objects.count(), AuditEntry.objects.count()
    preview = run(campus, BARE, dry_run=True)
    assert (Tenant.objects.count(), AuditEntry.objects.count()) == before
    assert run(campus, BARE) == preview
    entries = AuditEntry.objects.count()
    assert [tenant.is_new for tenant in run(campus, BARE).tenants] == [False] * 3
    assert AuditEntry.objects.count() == entries


@pytest.mark.parametrize(
    ("resources", "why"),
    [
        ("{max: {cpu: 4}}", "calls it vcore"),
        ("{max: {vcore: 0, memory: 0}}", "all zeros"),
        ("{max: {vcore: 50000, memory: 500000}}", "before 1.0"),
        ("{max: {gpu: 2}}", "Did you mean nvidia.com/gpu"),
        ("{max: {services: 2}}", "No pod requests"),
        ("{max: {memory: 1.5Gi}}", "does not accept"),
    ],
)
def test_a_figure_that_meant_nothing_or_something_else_is_not_carried_over(campus, resources, why):
    outcome = run(campus, one_queue(resources))
    assert quota_of(campus, "lab") == {}
    assert why in outcome.left_out[-1].why


def test_an_admin_imports_below_their_tenant_as_far_as_its_quota_allows(campus):
    campus.quota(campus.vision, 8)
    text = one_queue("{max: {vcore: 6}, guaranteed: {vcore: 2}}")
    [note] = run(campus, text, actor=acting(campus.leader), parent=campus.vision).left_out
    assert quota_of(campus, "lab") == {"cpu": (6000, 0)}
    assert note.what == "CPU guarantee 2" and "Vision Lab would be guaranteed 0" in note.why


def test_a_changed_file_gives_all_its_figures_in_one_import(campus):
    run(campus, BARE)
    lower = BARE.replace("vcore: 10", "vcore: 3").replace("vcore: 4", "vcore: 3").replace("vcore: 2", "vcore: 1")
    outcome = run(campus, lower)
    assert quota_of(campus, "research")["cpu"] == (3000, 2500)
    assert run(campus, lower) == outcome


def test_tenures_own_export_imports_as_nothing(campus):
    outcome = run(campus, queries.export(SYSTEM, campus.cluster, "yunikorn"))
    assert outcome.tenants == [] and "Tenure wrote it" in outcome.left_out[0].why


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "no partitions"),
        ("- a", "must be a mapping"),
        ("kind: Pod", "Give a queues.yaml"),
        (f"{BARE}---\n{BARE}", "2 queue documents"),
        (
            "data:\n  queues.yaml: |\n    partitions:\n    - queus: []",
            "begins on line 2: Line 2: .* Did you mean queues",
        ),
        ("binaryData: {queues.yaml.gz: AAAA}", "not UTF-8 text in gzip"),
        (
            f"binaryData: {{queues.yaml.gz: {base64.b64encode(gzip.compress(bytes(2**21))).decode()}}}",
            "more than 1 MiB",
        ),
        ("partitions: [{name: gpu, queues: []}]", "It has gpu"),
        (f"partitions: [{{queues: [{'{name: a}, ' * 1001}]}}]", "1,001 queues"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_queues_yaml_is_refused_with_the_cause(campus, text, why):
    with pytest.raises(BadInput, match=why):
        run(campus, text)


@pytest.mark.skipif(not SAMPLES.exists(), reason="YuniKorn's own examples are not beside the project")
def test_yunikorns_own_examples_are_imported(campus):
    outcomes = {file.name[:2]: run(campus, file.read_bytes(), dry_run=True) for file in SAMPLES.glob("*.yaml")}
    counts = {number: len(outcome.tenants) for number, outcome in sorted(outcomes.items())}
    assert list(counts.values()) == [3, 3, 0, 4, 4, 4, 7, 2, 1, 0, 2, 2]
    assert outcomes["01"].tenants[0].quota == {
        "cpu": {"limit": 80_000, "guarantee": 50_000},
        "memory": {"limit": 800 * 10**9, "guarantee": 500 * 10**9},
    }
    assert "partition gpu" in [note.where for note in outcomes["01"].left_out]
    assert outcomes["02"].left_out[0].what == "YuniKorn would refuse it"
    assert outcomes["08"].tenants[0].quota["cpu"] == {"limit": 1000, "guarantee": 600}
    assert [tenant.quota for tenant in outcomes["10"].tenants] == [{}, {}]
