"""The tree as Kueue's objects: a Cohort for each tenant, a ClusterQueue and a LocalQueue for each namespace."""

from collections.abc import Iterable, Iterator, Mapping

from tenants.clusters import labels
from tenants.clusters.adapter import Kind
from tenants.clusters.labels import Object
from tenants.quota.quantities import LARGEST, canonical, thousandths
from tenants.quota.resources import in_order
from tenants.schedulers.names import LOCAL_QUEUE
from tenants.schedulers.tree import Branch, is_compute
from tenants.schedulers.writing import written

VERSION = "kueue.x-k8s.io/v1beta2"
FLAVOR = Kind(VERSION, "ResourceFlavor", "resourceflavors")
COHORT = Kind(VERSION, "Cohort", "cohorts")
CLUSTER_QUEUE = Kind(VERSION, "ClusterQueue", "clusterqueues")
LOCAL = Kind(VERSION, "LocalQueue", "localqueues")
KINDS = {kind.name: kind for kind in (FLAVOR, COHORT, CLUSTER_QUEUE, LOCAL)}

FLAVOR_NAME = "tenure"
ALWAYS_COVERED = ("cpu", "memory", "ephemeral-storage")
MOST_COVERED = 64  # Kueue's bound on one resource group


def name_of(slug_or_namespace: str) -> str:
    return f"tenure-{slug_or_namespace}"


def _downwards(branch: Branch, parent: Branch | None = None) -> Iterator[tuple[Branch, Branch | None]]:
    yield branch, parent
    for child in branch.children:
        yield from _downwards(child, branch)


def _covered(root: Branch, devices: Iterable[str]) -> list[str]:
    """Work that asks for anything else stays pending. What the cluster has comes before what a tenant made up."""
    named = dict.fromkeys(key for branch, _ in _downwards(root) for key in (*branch.limits, *branch.guarantees))
    ranked = dict.fromkeys([*ALWAYS_COVERED, *sorted(filter(is_compute, devices)), *named])
    return sorted(list(ranked)[:MOST_COVERED], key=in_order)


def groups(resources: list[Object]) -> list[Object]:
    names = [resource["name"] for resource in resources]
    return [{"coveredResources": names, "flavors": [{"name": FLAVOR_NAME, "resources": resources}]}] if names else []


def _cohort(branch: Branch, parent: Branch | None, covered: list[str]) -> Object:
    """A Cohort's quota adds to its children's, so it holds only what it has not guaranteed to them."""
    resources = []
    for key in covered:
        limit, guarantee = branch.limits.get(key), branch.guarantees.get(key, 0)
        if parent and limit is None and not guarantee:
            continue
        given = sum(child.guarantees.get(key, 0) for child in branch.children)
        own = guarantee - given if parent else LARGEST if limit is None else limit - given
        quota = {"name": key, "nominalQuota": canonical(key, own)}
        if parent and limit is not None:
            quota["borrowingLimit"] = canonical(key, limit - guarantee)
        resources.append(quota)
    spec = ({"parentName": name_of(parent.slug)} if parent else {}) | {"resourceGroups": groups(resources)}
    return labels.managed(VERSION, COHORT.name, name_of(branch.slug), spec=spec)


def objects(root: Branch, devices: Iterable[str] = ()) -> list[Object]:
    """Each comes after whatever it names, so applying them in order never makes a cycle or cuts a subtree off."""
    covered = _covered(root, devices)
    # A ClusterQueue can borrow only what it lists. It has nothing of its own: a tenant's namespaces share its quota.
    borrowed = groups([{"name": key, "nominalQuota": "0"} for key in covered])
    found = [labels.managed(VERSION, FLAVOR.name, FLAVOR_NAME, spec={})]
    found += [_cohort(branch, parent, covered) for branch, parent in _downwards(root)]
    for branch, _ in _downwards(root):
        for namespace in branch.namespaces:
            name = name_of(namespace)
            spec = {
                "cohortName": name_of(branch.slug),
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
                "resourceGroups": borrowed,
            }
            found.append(labels.managed(VERSION, CLUSTER_QUEUE.name, name, spec=spec))
            found.append(labels.managed(VERSION, LOCAL.name, LOCAL_QUEUE, namespace, spec={"clusterQueue": name}))
    return found


def _lower(old: Object, new: Object) -> list[Object]:
    """Resource groups that allow no more than either of two Cohorts' do."""
    old_quotas, new_quotas = (
        {
            quota["name"]: quota
            for group in spec.get("resourceGroups", ())
            for flavor in group["flavors"]
            for quota in flavor["resources"]
        }
        for spec in (old, new)
    )
    lowered = []
    for key in sorted(old_quotas | new_quotas, key=in_order):
        both = [quotas.get(key, {"nominalQuota": "0"}) for quotas in (new_quotas, old_quotas)]
        parts = {part: [str(q[part]) for q in both if part in q] for part in ("nominalQuota", "borrowingLimit")}
        quota = {part: min(figures, key=thousandths) for part, figures in parts.items() if figures}
        lowered.append({"name": key} | quota)
    return groups(lowered)


def cohort_steps(live: Mapping[str, Object], wanted: Mapping[str, Object]) -> Iterator[Object]:
    """Cohorts to apply, from specs by name: lower what falls, then move, then raise what rises.

    Quota passes between Cohorts one write at a time, and in any other order some subtree could hold it twice.
    """

    def cohort(name: str, placed_like: Object, resource_groups: list[Object]) -> Object:
        parent = {"parentName": placed_like["parentName"]} if "parentName" in placed_like else {}
        return labels.managed(VERSION, COHORT.name, name, spec=parent | {"resourceGroups": resource_groups})

    changed = {name: spec for name, spec in wanted.items() if live.get(name) != spec}
    for name, spec in live.items():
        if name in changed or name not in wanted:
            yield cohort(name, spec, _lower(spec, wanted.get(name, {})))
    for name, spec in changed.items():
        yield cohort(name, spec, _lower(live.get(name, {}), spec))
    for name, spec in changed.items():
        yield cohort(name, spec, spec["resourceGroups"])


def export(root: Branch, devices: Iterable[str] = ()) -> str:
    return "---\n".join(map(written, objects(root, devices)))
