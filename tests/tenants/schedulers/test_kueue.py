"""Kueue's objects allow what the tree allows. tests/cluster puts them to its real CRDs."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.quota import rules
from tenants.quota.quantities import LARGEST
from tenants.quota.rules import Share
from tenants.schedulers import kueue
from tests.tenants.schedulers import trees
from tests.tenants.schedulers.trees import COMPUTE, Sample, ceiling, cohorts_in, samples


@given(samples(), st.randoms())
def test_every_tree_gives_valid_objects_with_its_ceilings_and_guarantees_and_the_same_bytes(sample, chance):
    text = kueue.export(sample.grown(), COMPUTE)
    objects = list(yaml.load_all(text, yaml.CSafeLoader))
    assert objects == kueue.objects(sample.grown(), COMPUTE)
    trees.check_as_kueue_would(objects)
    cohorts = cohorts_in(objects)
    for key in COMPUTE:
        shares = sample.shares[key]
        for lineage, slug in sample.tenants:
            top = rules.ceiling(lineage, shares)
            admissible = ceiling(cohorts, f"tenure-{slug}", key)
            assert admissible >= LARGEST if top is None else admissible == top
            if len(lineage) > 1:
                assert trees.held(cohorts, f"tenure-{slug}", key) == rules.guarantee_of(
                    lineage, rules.effective(shares)
                )
    slugs = {lineage[-1]: slug for lineage, slug in sample.tenants}
    queues = {found["metadata"]["name"]: found["spec"] for found in objects if found["kind"] == "ClusterQueue"}
    assert len(queues) == len(sample.namespaces)
    for name, tenant in sample.namespaces:
        spec = queues[f"tenure-{name}"]
        assert (spec["cohortName"], spec["preemption"]["reclaimWithinCohort"]) == (f"tenure-{slugs[tenant]}", "Any")
        assert spec["namespaceSelector"] == {"matchLabels": {"kubernetes.io/metadata.name": name}}
        assert {trees.quota(spec, key, "nominalQuota") for key in COMPUTE} == {0}
    chance.shuffle(sample.tenants)
    chance.shuffle(sample.namespaces)
    assert kueue.export(sample._replace(shares=dict(reversed(sample.shares.items()))).grown(), COMPUTE) == text


@settings(max_examples=60)
@given(samples(), samples(), st.booleans())
def test_no_step_between_two_trees_makes_a_cycle_or_raises_a_ceiling_past_both(one, other, is_moved):
    if is_moved:  # the same root, and anything else
        slugs = [one.tenants[0][1], *(slug for _, slug in other.tenants if slug != one.tenants[0][1])]
        other = other._replace(tenants=list(zip((lineage for lineage, _ in other.tenants), slugs, strict=False)))
    else:
        lineages = {lineage[-1]: lineage for lineage, _ in one.tenants}
        shares = {
            key: {pk: share._replace(lineage=lineages[pk]) for pk, share in held.items() if pk in lineages}
            for key, held in other.shares.items()
        }
        other = one._replace(shares=shares)
    old, new = (cohorts_in(kueue.objects(sample.grown(), COMPUTE)) for sample in (one, other))
    live = dict(old)
    for step in kueue.cohort_steps(old, new):
        live[step["metadata"]["name"]] = step["spec"]
        for name in live:
            now = ceiling(live, name, "cpu")  # a cycle or a missing parent raises here
            is_root = "parentName" not in live[name]
            if is_root or not is_moved:
                assert min(now, LARGEST) <= max(ceiling(cohorts, name, "cpu") for cohorts in (old, new))
    assert {name: live[name] for name in new} == new


def test_made_up_resources_cannot_push_out_what_the_cluster_has():
    shares = {f"made.up/kind-{number}": {2: Share((1, 2), 1)} for number in range(100)}
    shares["made.up/no-pod-can-ask-for-this-"] = {2: Share((1, 2), 1)}
    objects = kueue.objects(Sample([((1,), "top"), ((1, 2), "lab")], shares, [("work", 2)]).grown(), ["zeta.org/fpga"])
    trees.check_as_kueue_would(objects)
    assert {"cpu", "memory", "zeta.org/fpga"} < set(objects[-2]["spec"]["resourceGroups"][0]["coveredResources"])
