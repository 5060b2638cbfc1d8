"""Applying the organisation file: all or nothing, and judged on the state that it ends in."""

from collections.abc import Sized

from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.lifecycle.layouts import Layout, check_room
from tenants.org import audit, trail
from tenants.org import queries as org
from tenants.org.access import Actor, Right, require, require_writable
from tenants.org.errors import BadInput, NotFound
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.quota import rules, shares
from tenants.quota.resources import unscoped
from tenants.sources.changes import all_or_nothing
from tenants.sources.orgfile import contents, reading
from tenants.sources.orgfile.outcome import Applying
from tenants.sources.orgfile.present import Present, administered, only_administered
from tenants.sources.orgfile.reading import Entry, at
from tenants.sources.orgfile.shape import Shape

# Other writes wait while a file is applied, and anyone who has a personal tenant is an admin.
MOST_ADDED_BY_AN_ADMIN = 5000


def apply(
    *, actor: Actor, text: bytes | str, tenant: Tenant | None = None, remove: bool = False, dry_run: bool = False
) -> Applying:
    """What the file leaves out stays, unless `remove` is set. No namespace is ever deleted."""
    require_writable(actor)
    administered(actor)  # before the work of parsing
    file = reading.read(text)
    with all_or_nothing(dry_run=dry_run):
        lock_tree(tenant)
        top = _top(actor, file, tenant)
        require(actor, Right.MANAGE, top)
        if not actor.is_operator:
            _check_growth(file, Present(top))
        work = Applying(actor, top, remove, {cluster.name: cluster for cluster in clusters()})
        before = {cluster: Layout.of(cluster) for cluster in work.clusters.values()}
        shape = Shape(work, file)
        shape.apply()
        present = Present(top)
        with trail.in_bulk():
            contents.apply_quota(work, present)
        for cluster, layout in before.items():
            _judge(work, shape, cluster, layout)
        contents.apply_child_defaults(work, present)
        _apply_access(work, shape, present)
        if work.changes:
            audit.record(
                actor, "file.applied", work.tenants[file], new={"changes": len(work.changes), "remove": remove}
            )
    return work


def _top(actor: Actor, file: Entry, chosen: Tenant | None) -> Tenant:
    with at(file.line):
        if chosen and file.key not in ("", chosen.slug):
            raise BadInput(f"This is the file of {file.key}, and the key of {chosen} is {chosen.slug}.")
        if not chosen and file.key and not (chosen := org.tenants(actor).filter(slug=file.key).first()):
            raise NotFound(f"No tenant has the key {file.key}. Make it first, and put its key at the top of the file.")
    return chosen or only_administered(actor)


def _check_growth(file: Entry, present: Present) -> None:
    wanted = sum(
        1 + len(entry.roles) + len(entry.groups) + sum(1 + len(namespace.roles) for namespace in entry.namespaces)
        for entry in file.walk()
    )
    parts: list[Sized] = [*present.roles.values(), *present.groups.values(), *present.namespaces.values()]
    if wanted - len(present.tenants) - sum(map(len, parts)) > MOST_ADDED_BY_AN_ADMIN:
        raise BadInput(
            f"One file can add {MOST_ADDED_BY_AN_ADMIN:,} tenants, namespaces and roles in all. "
            "Apply it in parts, or ask an operator."
        )


def _judge(work: Applying, shape: Shape, cluster: Cluster, before: Layout) -> None:
    after = Layout.of(cluster)
    for key, figures in after.shares.items():
        if broken := rules.worsened(before.shares.get(key, {}), figures):
            with at(_line_of(work, broken[0][1], cluster, key)):
                shares.check(cluster, before.shares, {key: figures})
    if shape.moved_under:
        lineages = {tenant.pk: tenant.lineage for tenant in work.tenants.values()}
        for pk, line in shape.moved_under.items():
            with at(line):
                check_room(cluster, before, after, lineages[pk])


def _line_of(work: Applying, tenant_id: int, cluster: Cluster, key: str) -> int:
    """Of the tenant's figure, or else of the nearest tenant at or above it that the file has."""
    entries = {tenant.pk: entry for entry, tenant in work.tenants.items()}
    lineage = Tenant.objects.get(pk=tenant_id).lineage
    entry = next((entries[pk] for pk in reversed(lineage) if pk in entries), entries[work.top.pk])
    resource, priority_class = unscoped(key)
    figure = entry.quota.get((cluster.name, priority_class), {}).get(resource)
    return figure.line if figure else entry.line


def _places(work: Applying, shape: Shape) -> contents.Places:
    for entry in work.tenants:
        yield entry, entry.roles, None
        for wanted in entry.namespaces:
            yield entry, wanted.roles, shape.namespaces[wanted.cluster, wanted.name]


def _apply_access(work: Applying, shape: Shape, present: Present) -> None:
    """All is given before anything is taken, since an admin may be handing over their own role."""
    with trail.in_bulk():
        contents.give_roles(work, present, _places(work, shape))
    spoken_for = [(entry.place, tenant, entry) for entry, tenant in work.tenants.items()]
    for place, tenant, said in [*spoken_for, *((present.place(tenant), tenant, None) for tenant in shape.left_out)]:
        contents.apply_groups(work, present, place, tenant, said.groups if said else {})
        contents.take_roles(work, present, place, tenant, said.roles if said else {}, None)
        inside = {(wanted.cluster, wanted.name): wanted.roles for wanted in said.namespaces} if said else {}
        for namespace in present.namespaces[tenant.pk]:
            if not namespace.delete_asked_at:
                listed = inside.get((namespace.cluster.name, namespace.name), {})
                contents.take_roles(work, present, place, tenant, listed, namespace)
