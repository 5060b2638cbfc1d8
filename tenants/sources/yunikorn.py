"""Importing a YuniKorn queues.yaml as tenants. Whatever has no counterpart here is listed, never dropped silently."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.lifecycle.tenants import create_tenant
from tenants.org import safe_yaml
from tenants.org.access import Actor, Right, require
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.quota import figures, quantities, resources
from tenants.quota.actions import set_quota
from tenants.quota.figures import Figures
from tenants.quota.sizes import Size
from tenants.schedulers.tree import is_compute
from tenants.schedulers.yunikorn import live, queues, reading, rules
from tenants.sources.changes import all_or_nothing

MAX_BYTES = 2**20
MOST_QUEUES = 1000
MOST_PROBLEMS = 10
_PARTS = {"max": "limit", "guaranteed": "guarantee"}
_NO_COUNTERPART = {
    "submitacl": "Give these people roles instead.",
    "adminacl": "Give these people roles instead.",
    "maxapplications": "Tenure counts no applications. A limit on pods or count/jobs.batch is nearest.",
    "limits": "Quota belongs to tenants, not to users or groups. A person can have a tenant of their own.",
    "properties": "Tenure's queues use YuniKorn's defaults.",
    "childtemplate": "A default quota for new sub-tenants is nearest.",
    "placementrules": "A pod goes to its namespace's queue, so give each tenant its namespaces.",
}


class Imported(NamedTuple):
    queue: str  # its path
    name: str
    depth: int
    is_new: bool
    quota: Figures


class Note(NamedTuple):
    where: str
    what: str
    why: str


@dataclass
class Outcome:
    tenants: list[Imported] = field(default_factory=list)
    left_out: list[Note] = field(default_factory=list)
    adjusted: list[Note] = field(default_factory=list)


def _document_in(top: yaml.Node) -> list[tuple[str, yaml.Node]]:
    """With its key, if it is under one."""
    fields = reading.members(top, "a queues.yaml")
    if "partitions" in fields:
        return [("", top)]
    holders = [reading.members(fields[part][1], part) for part in ("data", "binaryData") if part in fields]
    entries = {name: value for holder in holders or [fields] for name, (_, value) in holder.items()}
    # As in YuniKorn, the compressed one wins.
    usual = [key for key in ("queues.yaml.gz", "queues.yaml") if key in entries][:1]
    return [(key, entries[key]) for key in usual or entries if key.endswith((".yaml", ".yaml.gz"))]


def _unwrapped(text: bytes | str) -> Object:
    """The document, whether it is bare, under its key, or in its ConfigMap among other objects."""
    tops = [top for top in safe_yaml.compose_all(text, max_bytes=MAX_BYTES) if not top.tag.endswith(":null")]
    found = [pair for top in tops for pair in _document_in(top)]
    if len(found) > 1:
        raise BadInput(f"This holds {len(found)} queue documents. Give one at a time.")
    if not found:
        raise BadInput("This has no partitions. Give a queues.yaml, or the ConfigMap that holds one.")
    [(key, inner)] = found
    if not isinstance(inner, yaml.ScalarNode):
        return reading.document(inner)
    try:
        return reading.read(live.unpacked(inner.value, MAX_BYTES) if key.endswith(".gz") else inner.value, MAX_BYTES)
    except BadInput as error:
        raise BadInput(f"Within {key[:80]}, which begins on line {inner.start_mark.line + 1}: {error}") from None


def _count(queue: Object) -> int:
    return sum(1 + _count(child) for child in queue.get("queues", ()))


class _Figure(NamedTuple):
    tenant: Tenant
    path: str
    key: str
    part: str
    amount: int | None
    given: Figures  # what the outcome says that the tenant got

    @property
    def alone(self) -> Figures:
        return {self.key: {self.part: self.amount}}


class _Import:
    def __init__(self, actor: Actor, cluster: Cluster) -> None:
        self.actor, self.cluster, self.outcome = actor, cluster, Outcome()
        self._figures: dict[int, dict[str, Size]] = {}
        self._refused: list[tuple[_Figure, str]] = []

    def leave_out(self, where: str, what: str, why: str) -> None:
        self.outcome.left_out.append(Note(where, what, why))

    def note_settings(self, where: str, holder: Object) -> None:
        for name, why in _NO_COUNTERPART.items():
            if value := holder.get(name):
                shown = ", ".join(value) if isinstance(value, dict) else "" if isinstance(value, list) else str(value)
                self.leave_out(where, f"{name}: {shown[:200]}" if shown else name, why)

    def _size(self, path: str, part: str, written: dict[str, str]) -> Size:
        size, amounts = {}, {name: rules.amount(name, quantity) for name, quantity in written.items()}
        why_none = ""
        if not any(amounts.values()) and None not in amounts.values():
            why_none = "YuniKorn ignores a max that is all zeros, so it limited nothing." if part == "max" else ""
        elif written.get("memory", "").strip().isdecimal() and 0 < (amounts["memory"] or 0) < 2**20:
            why_none = "These look like YuniKorn's units before 1.0. They now mean whole cores and single bytes."
        for name, amount in amounts.items():
            try:
                if why_none or amount is None:
                    raise BadInput(why_none or "YuniKorn does not accept this quantity.")
                if name == "cpu":
                    raise BadInput("YuniKorn calls it vcore, so this limited nothing.")
                key = "cpu" if name == rules.CPU else name
                if resources.canonical(key) != key or not (is_compute(key) or key == resources.PODS):
                    raise BadInput("No pod requests a resource of this name, so it limited nothing.")
                size[key] = quantities.parse(key, quantities.canonical(key, amount))
            except BadInput as error:
                self.leave_out(path, f"{part} {name[:80]}: {written[name][:40]}", error.message)
        return size

    def weigh(self, queue: Object, path: str) -> Size:
        """Read a subtree's figures. Gives the queue's guarantee, which here must cover its children's."""
        stated = queue.get("resources", {})
        own = self._figures[id(queue)] = {part: self._size(path, part, stated.get(part, {})) for part in _PARTS}
        below = Counter[str]()
        for child in queue.get("queues", ()):
            below.update(self.weigh(child, f"{path}.{child.get('name', '')}"))
        for key, total in below.items():
            if total and not own["guaranteed"].get(key):
                own["guaranteed"][key] = total
                what = f"{resources.title(key)} guarantee {quantities.readable(key, total)}"
                self.outcome.adjusted.append(
                    Note(path, what, "Added, since a tenant's guarantee covers its children's.")
                )
        return own["guaranteed"]

    def _set(self, tenant: Tenant, quota: Figures) -> str:
        """Gives why not."""
        try:
            set_quota(actor=self.actor, tenant=tenant, cluster=self.cluster, quota=figures.written(quota))
        except (BadInput, RuleBroken) as error:
            return error.message
        return ""

    def _give_quota(self, tenant: Tenant, queue: Object, path: str) -> Figures:
        wanted: Figures = {}
        for part, size in self._figures[id(queue)].items():
            for key, amount in size.items():
                wanted.setdefault(key, {})[_PARTS[part]] = amount
        if not wanted or not self._set(tenant, wanted):
            return wanted
        given: Figures = {}
        for key, parts in list(wanted.items())[: figures.MOST_RESOURCES]:
            for part, figure in parts.items():
                self._give_alone(_Figure(tenant, path, key, part, figure, given))
        return given

    def _give_alone(self, figure: _Figure) -> None:
        if why := self._set(figure.tenant, figure.alone):
            self._refused.append((figure, why))
        else:
            figure.given.setdefault(figure.key, {})[figure.part] = figure.amount

    def finish(self) -> None:
        """A figure that was refused can fit once those below or beside it have been lowered."""
        again = not all(tenant.is_new for tenant in self.outcome.tenants)
        while again:
            refused, self._refused = self._refused, []
            for figure, _ in reversed(refused):
                self._give_alone(figure)
            self._refused.reverse()
            again = len(self._refused) < len(refused)
        for figure, why in self._refused:
            self.leave_out(figure.path, figures.in_words(figure.alone), why)

    def plant(self, parent: Tenant, holder: Object, above: str, depth: int) -> None:
        existing, seen = {child.name.casefold(): child for child in parent.children.all()}, set()
        for queue in holder.get("queues", ()):
            name = queue.get("name", "")
            path, tenant = f"{above}.{name}", existing.get(name.casefold())
            try:
                if name.casefold() in seen:
                    raise RuleBroken("An earlier queue has the same name.")
                seen.add(name.casefold())
                tenant = tenant or create_tenant(actor=self.actor, parent=parent, name=name)
            except (BadInput, RuleBroken) as error:
                self.leave_out(path, "the queue, and all below it", error.message)
                continue
            self.note_settings(path, queue)
            quota = self._give_quota(tenant, queue, path)
            self.outcome.tenants.append(Imported(path, tenant.name, depth, name.casefold() not in existing, quota))
            self.plant(tenant, queue, path, depth + 1)


def import_queues(
    *,
    actor: Actor,
    text: bytes | str,
    parent: Tenant,
    cluster: Cluster,
    partition: str = "default",
    dry_run: bool = False,
) -> Outcome:
    """Each queue below root becomes a tenant below `parent`, or gives its figures to the one that has its name."""
    require(actor, Right.MANAGE, parent)
    document, job = _unwrapped(text), _Import(actor, cluster)
    partitions = {found["name"].lower(): found for found in reversed(document["partitions"])}
    if (chosen := partitions.get(partition.lower())) is None:
        names = ", ".join(name[:80] for name in sorted(partitions)[:MOST_PROBLEMS])
        raise BadInput(f"The document has no such partition. It has {names}.", field="partition")
    root = chosen["queues"][0]
    if any(map(queues.is_ours, root.get("queues", ()))):
        root["queues"] = [queue for queue in root["queues"] if not queues.is_ours(queue)]
        job.leave_out(f"root.{queues.TOP}", "the queue, and all below it", "Tenure wrote it, from its own tenants.")
    if (count := _count(root)) > MOST_QUEUES:
        raise BadInput(f"This has {count:,} queues, and {MOST_QUEUES:,} can be imported at once. Split it.")

    for problem in rules.problems(document)[:MOST_PROBLEMS]:
        job.leave_out("the document", "YuniKorn would refuse it", problem)
    for other in document["partitions"]:
        if other is not chosen:
            job.leave_out(f"partition {other['name']}", "the whole partition", "Import it by itself, giving its name.")
    job.note_settings(f"partition {chosen['name']}", chosen)
    for name in sorted(chosen.keys() & {"preemption", "nodesortpolicy", "usergroupresolver"}):
        job.leave_out(f"partition {chosen['name']}", name, "It stays in YuniKorn's document, where it still applies.")
    job.note_settings("root", root)
    for queue in root.get("queues", ()):
        job.weigh(queue, f"root.{queue.get('name', '')}")

    with all_or_nothing(dry_run=dry_run):
        lock_tree(parent, cluster)
        job.plant(parent, root, "root", 0)
        job.finish()
    return job.outcome
