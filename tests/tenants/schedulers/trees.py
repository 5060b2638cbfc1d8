"""Random trees, and Kueue's arithmetic and webhook rules written out again, to judge the exports by."""

import re
from typing import NamedTuple

from hypothesis import strategies as st

from tenants.quota.quantities import LARGEST, thousandths
from tenants.quota.rules import Share
from tenants.schedulers import tree

COMPUTE = ["cpu", "memory", "nvidia.com/gpu"]
# Names that mean something else to YAML or to YuniKorn, used for tenants and for namespaces alike.
AWKWARD = ["root", "default", "tenure", "no", "y", "null", "007", "1e3", "0x1f", "2024-01-01", "5m", "a" * 63, "lab"]
LABEL_KEY = re.compile(r"([a-z0-9.-]+/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?")


class Sample(NamedTuple):
    tenants: list  # lineage, slug
    shares: dict
    namespaces: list  # name, tenant

    def grown(self):
        return tree.grow(*self)


@st.composite
def samples(draw):
    """Figures are unconstrained, which covers every valid tree and all that the clock can make of one."""
    slugs = draw(st.permutations(AWKWARD))[: draw(st.integers(1, 9))]
    lineages = [(1,)]
    for pk in range(2, len(slugs) + 1):
        lineages.append((*draw(st.sampled_from(lineages)), pk))
    figure = st.one_of(st.just(0), st.integers(0, 4000), st.sampled_from([2**30, 1536 * 2**20, LARGEST]))
    shares = {
        key: {
            lineage[-1]: Share(lineage, draw(st.none() | figure), draw(figure))
            for lineage in draw(st.lists(st.sampled_from(lineages), unique=True))
        }
        for key in [*COMPUTE, "pods", "cpu@urgent"]
    }
    names = draw(st.lists(st.sampled_from(AWKWARD), unique=True, max_size=5))
    namespaces = [(name, draw(st.sampled_from(lineages))[-1]) for name in names]
    return Sample(list(zip(lineages, slugs, strict=True)), shares, namespaces)


def figure_of(key, quantity):
    return thousandths(quantity) // (1 if key == "cpu" else 1000)


def quota(spec, key, part):
    listed = [r for group in spec["resourceGroups"] for flavor in group["flavors"] for r in flavor["resources"]]
    return next((figure_of(key, r[part]) for r in listed if r["name"] == key and part in r), None)


def held(cohorts, name, key):
    """All nominal quota in a Cohort's subtree."""
    below = (held(cohorts, child, key) for child, spec in cohorts.items() if spec.get("parentName") == name)
    return (quota(cohorts[name], key, "nominalQuota") or 0) + sum(below)


def ceiling(cohorts, name, key):
    """The most that Kueue would admit in a Cohort's subtree."""
    spec = cohorts[name]
    if "parentName" not in spec:
        return held(cohorts, name, key)
    above, borrowing = ceiling(cohorts, spec["parentName"], key), quota(spec, key, "borrowingLimit")
    return above if borrowing is None else min(above, held(cohorts, name, key) + borrowing)


def cohorts_in(objects):
    return {found["metadata"]["name"]: found["spec"] for found in objects if found["kind"] == "Cohort"}


def check_as_kueue_would(objects):
    """What only its webhooks refuse, and what it accepts and then cannot use."""
    seen = set()
    for found in objects:
        kind, name, spec = found["kind"], found["metadata"]["name"], found["spec"]
        assert re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,251}[a-z0-9])?", name)
        assert (kind, name, found["metadata"].get("namespace")) not in seen
        if kind == "LocalQueue":
            assert ("ClusterQueue", spec["clusterQueue"], None) in seen
        above = spec.get("parentName") or spec.get("cohortName")
        assert above is None or ("Cohort", above, None) in seen
        groups = spec.get("resourceGroups", [])
        covered = [key for group in groups for key in group["coveredResources"]]
        flavors = [flavor["name"] for group in groups for flavor in group["flavors"]]
        assert len(set(covered)) == len(covered) <= 64 and len(set(flavors)) == len(flavors)
        assert all(map(LABEL_KEY.fullmatch, covered))
        for group, flavor in [(each, flavor) for each in groups for flavor in each["flavors"]]:
            assert ("ResourceFlavor", flavor["name"], None) in seen
            assert [resource["name"] for resource in flavor["resources"]] == group["coveredResources"] != []
            for resource in flavor["resources"]:
                assert not any(str(value).startswith("-") for value in resource.values())
                assert "lendingLimit" not in resource and (above or "borrowingLimit" not in resource)
        seen.add((kind, name, found["metadata"].get("namespace")))
