"""YuniKorn's document allows what the tree allows, keeps the site's part, and is checked by YuniKorn's rules."""
# ruff: noqa: E501 (a document to a line)

import difflib
import re

import pytest
import yaml
from django.conf import settings
from hypothesis import given
from hypothesis import strategies as st

from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken
from tenants.quota import rules as arithmetic
from tenants.schedulers import queries
from tenants.schedulers.tree import Branch
from tenants.schedulers.writing import written
from tenants.schedulers.yunikorn import queues, reading, rules
from tests.tenants.schedulers.trees import COMPUTE, figure_of, samples

SAMPLES = settings.BASE_DIR.parent / "shared/data/yunikorn"
LAB = Branch("top", children=[Branch("lab", {"cpu": 4000}, namespaces=["work"])])


def in_force(text):
    """By path: each queue, and the max that binds it at run time. Read with PyYAML alone."""
    found = {}

    def walk(queue, path, above):
        stated = {"cpu" if key == "vcore" else key: q for key, q in queue.get("resources", {}).get("max", {}).items()}
        own = {key: figure_of(key, quantity) for key, quantity in stated.items()}
        most = above | (own if any(own.values()) else {})
        found[path] = queue, most
        for child in queue.get("queues", ()):
            walk(child, f"{path}.{child['name']}", most)

    walk(yaml.load(text, yaml.CSafeLoader)["partitions"][0]["queues"][0], "root", {})
    return found


@given(samples(), st.randoms())
def test_every_tree_gives_a_valid_document_with_its_ceilings_and_guarantees_and_the_same_bytes(sample, chance):
    text = queues.export(sample.grown(), queues.BUILT_IN)
    assert rules.problems(reading.read(text)) == []
    found, slugs = in_force(text), {lineage[-1]: slug for lineage, slug in sample.tenants}
    paths = {lineage[-1]: queues.path_of(slugs[pk] for pk in lineage[1:]) for lineage, _ in sample.tenants}
    for lineage, _ in sample.tenants:
        queue, most = found[paths[lineage[-1]]]
        assert queue["parent"] is True and most.keys() <= {*COMPUTE, queues.KEEPS_ZERO}
        for key in COMPUTE:
            assert most.get(key) == arithmetic.ceiling(lineage, sample.shares[key])
            guaranteed = queue.get("resources", {}).get("guaranteed", {}).get(key.replace("cpu", "vcore"), "0")
            wanted = arithmetic.guarantee_of(lineage, arithmetic.effective(sample.shares[key])) if lineage[1:] else 0
            assert figure_of(key, guaranteed) == wanted
    for name, tenant in sample.namespaces:
        assert found[f"{paths[tenant]}.{name}"][0] == {"name": name}
    chance.shuffle(sample.tenants)
    chance.shuffle(sample.namespaces)
    assert queues.export(sample.grown(), queues.without_ours(text)) == text


@given(st.dictionaries(st.text(max_size=30), st.text() | st.lists(st.text()) | st.booleans(), min_size=1))
def test_any_text_is_written_so_that_it_reads_back_the_same(mapping):
    assert yaml.safe_load(written(mapping)) == mapping


def test_one_tenants_change_alters_that_tenants_lines_only(campus):
    for tenant, limit, guarantee in ((campus.science, 40, 20), (campus.physics, 20, 10), (campus.vision, 8, 4)):
        campus.quota(tenant, limit, guarantee)
    before = queries.export(SYSTEM, campus.cluster, "yunikorn").splitlines()
    campus.quota(campus.physics, 30, 12)
    campus.namespace(campus.chemistry, "assays")
    after = queries.export(SYSTEM, campus.cluster, "yunikorn").splitlines()
    changes = [" ".join(line.split()) for line in difflib.ndiff(before, after) if line[0] in "+-"]
    assert sorted(changes) == sorted(
        ["+ queues:", "+ - name: assays", '- vcore: "10"', '+ vcore: "12"', '- vcore: "20"', '+ vcore: "30"']
    )


def test_no_name_or_value_makes_yunikorn_cut_the_text_that_it_takes_its_checksum_of():
    site = "checksum: ABC\npartitions: [{queues: [{name: a, properties: {note: 'checksum: x'}}]}]"
    text = queues.export(Branch("top", {"example.edu/checksum": 1}), queues.without_ours(site))
    found = in_force(text)
    assert "checksum: " not in text
    assert (found["root.a"][0]["properties"], found["root.tenure"][1]) == (
        {"note": "checksum: x"},
        {"example.edu/checksum": 1},
    )


SITE = """
partitions:
- name: gpu
  queues: [{name: other}]
- name: Default
  queues:
  - name: root
    maxapplications: 50
    queues:
    - &batch {name: 010, submitacl: " ops", maxapplications: 5, properties: {flag: no}}
    - {<<: *batch, name: second}
"""


@pytest.mark.parametrize("reformatted", [False, True])
def test_the_sites_queues_are_kept_as_written_and_get_ours_out_again(reformatted):
    kept = queues.without_ours(SITE)
    text = queues.export(LAB, kept)
    other, default = yaml.safe_load(text)["partitions"]
    first, second, ours = default["queues"][0]["queues"]
    assert first == {"name": "010", "submitacl": " ops", "maxapplications": 5, "properties": {"flag": "no"}}
    assert (second["submitacl"], other["name"]) == (" ops", "gpu")
    assert ours["queues"][0]["queues"] == [{"name": "work", "maxapplications": 50}]
    assert default["placementrules"] == [queues.RULE, {"name": "provided"}]
    again = queues.without_ours(yaml.safe_dump(yaml.safe_load(text), sort_keys=False) if reformatted else text)
    assert "tenure" not in again
    assert queues.export(LAB, again) == text


@pytest.mark.parametrize(
    ("site", "why"),
    [
        ("partitions: [{queues: [{name: Tenure}]}]", "not Tenure's"),
        ("partitions: [{name: gpu, queues: [{name: a}]}]", "no partition called default"),
        ("partitions: [{queues: [{name: a.b}]}]", "would refuse the document. root.a.b: a name"),
    ],
)
def test_a_document_that_ours_cannot_join_is_refused(site, why):
    with pytest.raises(RuleBroken, match=why):
        queues.export(LAB, queues.without_ours(site))


def below_root(*listed, more=""):
    return f"partitions: [{{queues: [{{name: root, queues: [{', '.join(listed)}]}}], {more}}}]"


def limited(*entries, more=""):
    return below_root(f"{{name: a, limits: [{', '.join(entries)}], {more}}}")


def placed(rule):
    return below_root("{name: leaf}", "{name: up, parent: true}", more=f"placementrules: [{rule}]")


TWO = "{name: b, resources: {guaranteed: {vcore: 2}}}"
REFUSED = [
    ("partitions: [{queues: []}, {name: DEFAULT, queues: []}]", "2 partitions are called default"),
    ("partitions: [{queues: [{name: Root}]}]", "lower case"),
    ("partitions: [{queues: [{name: root, resources: {max: {}}}]}]", "neither guaranteed nor max"),
    (below_root("{name: " + "a" * 65 + "}"), "1 to 64"),
    (below_root("{name: a}", "{name: A}"), "2 of its queues are called a"),
    *((below_root(f"{{name: a, resources: {{max: {{memory: {q}}}}}}}"), "not a quantity") for q in ("0.5", "5m", "1K", "9E9", "8Ei")),
    (below_root("{name: a, resources: {max: {vcore: 1}, guaranteed: {vcore: 1001m}}}"), "more vcore than its max"),
    (below_root("{name: a, resources: {max: {vcore: 1}}, queues: [{name: m, queues: [{name: b, resources: {max: {vcore: 2}}}]}]}"), "the max above it"),
    (below_root(f"{{name: a, resources: {{guaranteed: {{vcore: 1}}}}, queues: [{{name: m, queues: [{TWO}]}}]}}"), "than it is"),
    (below_root(f"{{name: a, resources: {{max: {{vcore: 1}}}}, queues: [{TWO}]}}"), "than it may use"),
    (below_root("{name: a, maxapplications: 5, queues: [{name: b}]}"), "maxapplications must be set"),
    (below_root("{name: a, submitacl: 'a  b'}"), "one space"),
    (limited("{maxapplications: 1}"), "no user or group"),
    (limited("{users: [a], maxresources: {vcore: 0}}"), "above zero"),
    (limited("{users: [1a], maxapplications: 1}"), "not a valid name"),
    (limited("{users: ['*', a], maxapplications: 1}"), "after *"),
    (limited("{groups: ['*'], maxapplications: 1}"), "named group"),
    (limited("{users: [a], maxapplications: 9}", more="maxapplications: 2"), "more applications"),
    (limited("{users: [a], maxresources: {vcore: 3}}", more="resources: {max: {vcore: 2}}"), "the queue's max"),
    (limited("{users: ['*'], maxapplications: 1}", more="queues: [{name: b, limits: [{users: [a], maxapplications: 2}]}]"), "1 at most"),
    (below_root(more="nodesortpolicy: {type: Fair}"), "fair or binpacking"),
    (below_root(more="nodesortpolicy: {resourceweights: {vcore: -1}}"), "negative"),
    (placed("{name: recovery}"), "provided, user, fixed or tag"),
    (placed("{name: tag}"), "needs a value"),
    (placed("{name: user, filter: {type: maybe}}"), "allow or deny"),
    (placed("{name: user, filter: {users: ['a b']}}"), "regular expression"),
    (placed("{name: fixed, value: missing}"), "no queue root.missing"),
    (placed("{name: fixed, value: leaf.below, create: true}"), "cannot create it"),
    (placed("{name: fixed, value: up}"), "must not have parent"),
    (placed("{name: user, parent: {name: fixed, value: root.leaf}}"), "must have parent"),
    (placed("{name: fixed, value: root.leaf, parent: {name: fixed, value: up}}"), "outermost"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "why"), REFUSED, ids=[why for _, why in REFUSED])
def test_each_of_yunikorns_rules_is_checked(text, why):
    [problem] = rules.problems(reading.read(text))
    assert why in problem


def test_a_field_that_yunikorn_does_not_know_is_named_with_its_line():
    with pytest.raises(
        BadInput, match=re.escape("Line 4: YuniKorn's queue has no field “submitACL”. Did you mean submitacl?")
    ):
        reading.read("partitions:\n- queues:\n  - name: root\n    submitACL: '*'\n")


@pytest.mark.skipif(not SAMPLES.exists(), reason="YuniKorn's own examples are not beside the project")
def test_yunikorns_own_examples_are_judged_as_it_judges_them_and_the_valid_ones_take_our_queues():
    verdicts = {}
    for file in sorted(SAMPLES.glob("*.yaml")):
        outer = yaml.safe_load(file.read_text())
        text = outer.get("data", outer).get("queues.yaml") or file.read_text()
        verdicts[file.name[:2]] = rules.problems(reading.read(text))
        if not verdicts[file.name[:2]]:
            assert in_force(queues.export(LAB, queues.without_ours(text)))["root.tenure._lab.work"][1] == {"cpu": 4000}
    assert len(verdicts) == 12 and [number for number, problems in verdicts.items() if problems] == ["02"]
    assert "needs a named group" in str(verdicts["02"]) and "maxapplications of 10 at most" in str(verdicts["02"])
