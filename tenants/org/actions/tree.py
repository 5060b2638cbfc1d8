"""The shape of the tree. Adding, moving and deleting touch quota too, so doors call `lifecycle.tenants` for those."""

from collections.abc import Container

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Concat, Substr

from tenants.org import audit, queries
from tenants.org.access import Actor, Right, require, require_operator
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Installation, Tenant
from tenants.org.names import clean_line, free_label
from tenants.org.pushes import needs_push

MAX_DEPTH = 16


def name_is_taken(parent_id: int | None, name: str, by_other_than: Tenant | None = None) -> bool:
    # Compared here because SQLite folds the case of ASCII letters only.
    siblings = Tenant.objects.filter(parent=parent_id).exclude(pk=by_other_than.pk if by_other_than else 0)
    return name.casefold() in map(str.casefold, siblings.values_list("name", flat=True))


def _check_name_is_free(parent_id: int | None, name: str, tenant: Tenant | None = None) -> None:
    if name_is_taken(parent_id, name, tenant):
        raise RuleBroken(f"Another tenant under the same parent is called {name}.", field="name")


def _check_depth(levels: int) -> None:
    if levels > MAX_DEPTH:
        raise RuleBroken(f"The tree can be {MAX_DEPTH} levels deep, and this would make it {levels}.", field="parent")


def insert(parent: Tenant, name: str) -> Tenant:
    """Add a row to the tree. The caller holds the lock."""
    name = clean_line(name)
    _check_name_is_free(parent.pk, name)
    _check_depth(len(parent.lineage) + 1)
    stem = free_label(name, lambda _: False, "tenant")
    taken = set(Tenant.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    tenant = Tenant.objects.create(parent=parent, name=name, slug=free_label(stem, taken.__contains__, "tenant"))
    tenant.path = f"{parent.path}{tenant.pk}/"
    tenant.save(update_fields=["path"])
    return tenant


def check_move(tenant: Tenant, parent: Tenant) -> None:
    if parent.path.startswith(tenant.path):
        raise RuleBroken(f"{tenant} cannot move under itself or one of its own sub-tenants.", field="parent")
    _check_name_is_free(parent.pk, tenant.name, tenant)
    deepest = max(path.count("/") - 1 for path in queries.subtree(tenant).values_list("path", flat=True))
    _check_depth(deepest - len(tenant.lineage) + len(parent.lineage) + 1)


def reparent(tenant: Tenant, parent: Tenant) -> None:
    """Rewrite the subtree's paths. The caller holds the lock and has called `check_move`."""
    path = f"{parent.path}{tenant.pk}/"
    queries.subtree(tenant).update(path=Concat(Value(path), Substr("path", len(tenant.path) + 1)))
    tenant.parent, tenant.path = parent, path
    tenant.save(update_fields=["parent"])


@transaction.atomic
def rename_tenant(*, actor: Actor, tenant: Tenant, name: str) -> Tenant:
    lock_tree(tenant)
    require(actor, Right.MANAGE, tenant)
    store_name(actor, tenant, tenant.name, name)
    return tenant


def store_name(actor: Actor, tenant: Tenant, old: str, name: str) -> None:
    """`old` is the name that people knew it by. The caller holds the lock and has checked the actor."""
    if (name := clean_line(name)) != tenant.name:
        _check_name_is_free(tenant.parent_id, name, tenant)
        tenant.name = name
        tenant.save(update_fields=["name"])
    if name != old:
        audit.record(actor, "tenant.renamed", tenant, old=old, new=name)
        needs_push()


def set_first_slug(tenant: Tenant, wanted: str, reserved: Container[str]) -> None:
    """For a tenant made in this transaction: the slug that it had elsewhere, or else one that is not `reserved`."""

    def is_taken(slug: str) -> bool:
        return Tenant.objects.filter(slug=slug).exists()

    if wanted == tenant.slug or not (wanted or tenant.slug in reserved):
        return
    if wanted and is_taken(wanted):
        raise RuleBroken(f"The key {wanted} is in use outside this subtree. Choose another, or leave it out.")
    tenant.slug = wanted or free_label(tenant.slug, lambda slug: slug in reserved or is_taken(slug), "tenant")
    tenant.save(update_fields=["slug"])


@transaction.atomic
def set_personal_parent(*, actor: Actor, parent: Tenant | None) -> Installation:
    """Turn personal tenants on, under this parent and with its default quota for new children, or off."""
    require_operator(actor)
    lock_tree(parent)
    if parent:
        _check_depth(len(parent.lineage) + 1)
    site = queries.installation()
    old, site.personal_parent = site.personal_parent, parent
    site.save()
    audit.record(
        actor, "site.changed", None, "personal tenants", old=old and old.name, new=parent.name if parent else None
    )
    return site
