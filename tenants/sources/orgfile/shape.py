"""Applying the file's tenants and namespaces: which exist, where, and under what names."""

from tenants.lifecycle import tenants as lifecycle
from tenants.namespaces import actions as namespaces
from tenants.namespaces.models import Mode, Namespace
from tenants.org import audit, trail
from tenants.org.access import require_operator
from tenants.org.actions import tree
from tenants.org.actions.roles import person_for
from tenants.org.errors import RuleBroken
from tenants.org.models import Tenant
from tenants.sources.changes import Verb
from tenants.sources.models import Link
from tenants.sources.orgfile.outcome import Applying
from tenants.sources.orgfile.present import Present
from tenants.sources.orgfile.reading import Entry, NamespaceEntry, at


class Shape:
    def __init__(self, work: Applying, file: Entry) -> None:
        self.work, self.entries, self.present = work, list(file.walk()), Present(work.top)
        self.matched = self._match()
        self.namespaces: dict[tuple[str, str], Namespace] = {
            (row.cluster.name, row.name): row for rows in self.present.namespaces.values() for row in rows
        }
        self.moved_under: dict[int, int] = {}  # tenants that gain by a move, and the line of the move
        self.left_out: list[Tenant] = []  # not in the file and not removed, yet the file's to speak for

    def _match(self) -> dict[Entry, Tenant]:
        """By key, which is what lets a tenant be renamed or moved; failing that, by name under the same parent."""
        by_key = {tenant.slug: tenant for tenant in self.present.tenants.values()}
        by_name = {(t.parent_id, t.name.casefold()): t for t in self.present.tenants.values()}
        keys = {entry.key for entry in self.entries}
        matched = {self.entries[0]: self.present.tenants[self.work.top.pk]}
        for entry in self.entries[1:]:
            parent = matched.get(entry.parent) if entry.parent else None
            namesake = by_name.get((parent.pk, entry.name.casefold())) if parent else None
            if tenant := by_key.get(entry.key) or (namesake if namesake and namesake.slug not in keys else None):
                if tenant.pk == self.work.top.pk:
                    raise RuleBroken(f"Line {entry.line}: {entry.key} is the key of the file's top tenant.")
                matched[entry] = tenant
        return matched

    def apply(self) -> None:
        places = {pk: self.present.place(tenant) for pk, tenant in self.present.tenants.items()}
        old_names = self._set_names_aside()
        reserved = {entry.key for entry in self.entries}
        with trail.in_bulk():
            for entry in self.entries:
                with at(entry.line):
                    self.work.tenants[entry] = self._place(entry, reserved)
        self._place_namespaces()
        self._leftovers(places)
        for entry, old in old_names.items():
            with at(entry.line):
                tree.store_name(self.work.actor, self.work.tenants[entry], old, entry.name)
            if old != entry.name:
                self.work.note(Verb.CHANGE, "tenant", entry.place, f"renamed from {old}")
        for entry in filter(lambda entry: entry.personal_for, self.entries):
            with at(entry.line):
                self._make_personal(entry)

    def _is_moved(self, entry: Entry) -> bool:
        parent = self.matched.get(entry.parent) if entry.parent else None
        return bool(entry.parent) and (parent is None or parent.pk != self.matched[entry].parent_id)

    def _set_names_aside(self) -> dict[Entry, str]:
        """So that two tenants can swap names, or one take the name of another that is moving away."""
        old = {e: tenant.name for e, tenant in self.matched.items() if tenant.name != e.name or self._is_moved(e)}
        for entry in old:
            tenant = self.matched[entry]
            tenant.name = f"{entry.name[:80]} (id {tenant.pk})"
            tenant.save(update_fields=["name"])
        return old

    def _place(self, entry: Entry, reserved: set[str]) -> Tenant:
        work, tenant = self.work, self.matched.get(entry)
        if entry.parent is None:
            return self.matched[entry]
        parent = work.tenants[entry.parent]
        if tenant is None:
            tenant = lifecycle.store_tenant(work.actor, parent, entry.name)
            tree.set_first_slug(tenant, entry.key, reserved)
            work.note(Verb.ADD, "tenant", entry.place)
        elif self.moved_under:
            tenant.refresh_from_db()  # an ancestor's move has rewritten its path
        if tenant.parent_id != parent.pk:
            lifecycle.store_move(work.actor, tenant, parent)
            tenant.refresh_from_db()
            self.moved_under.setdefault(parent.pk, entry.line)
            work.note(Verb.CHANGE, "tenant", entry.place, "moved here")
        return tenant

    def _place_namespaces(self) -> None:
        work, listed = self.work, [(entry, wanted) for entry in self.entries for wanted in entry.namespaces]
        new = [wanted.name for _, wanted in listed if (wanted.cluster, wanted.name) not in self.namespaces]
        making: dict[str, namespaces.Making] = {}
        for entry, wanted in listed:
            with at(wanted.line):
                cluster, identity = work.cluster(wanted.cluster), (wanted.cluster, wanted.name)
                what = f"{wanted.name} on {cluster}"
                if identity in self.namespaces:
                    self._change_namespace(entry, wanted, self.namespaces[identity], what)
                    continue
                if cluster.name not in making:
                    making[cluster.name] = namespaces.Making(work.actor, cluster, new)
                mode = wanted.mode or Mode.ENFORCE
                self.namespaces[identity] = making[cluster.name].add(work.tenants[entry], wanted.name, mode)
                work.note(Verb.ADD, "namespace", entry.place, what)
        for each in making.values():
            each.store()

    def _change_namespace(self, entry: Entry, wanted: NamespaceEntry, namespace: Namespace, what: str) -> None:
        work, tenant = self.work, self.work.tenants[entry]
        if namespace.delete_asked_at:
            work.note(Verb.KEEP, "namespace", entry.place, f"{what} is being deleted, and the file does not restore it")
        if namespace.tenant_id != tenant.pk:
            lifecycle.store_namespace_move(work.actor, namespace, tenant)
            namespace.refresh_from_db()
            self.moved_under.setdefault(tenant.pk, wanted.line)
            work.note(Verb.CHANGE, "namespace", entry.place, f"{what} moved here")
        if wanted.mode and wanted.mode != namespace.mode:
            namespaces.set_mode(actor=work.actor, namespace=namespace, mode=wanted.mode)
            work.note(Verb.CHANGE, "namespace", entry.place, f"{what} set to {wanted.mode}")

    def _leftovers(self, places: dict[int, str]) -> None:
        """What sign-in or GitLab made is theirs, and a tenant stays for as long as a namespace needs it."""
        work = self.work
        named = {(wanted.cluster, wanted.name) for entry in self.entries for wanted in entry.namespaces}
        linked = Link.objects.filter(held="").exclude(connection=None)
        linked_namespaces = set(linked.values_list("namespace", flat=True))
        for identity, row in self.namespaces.items():
            if identity not in named and not row.delete_asked_at and row.pk not in linked_namespaces:
                work.note(Verb.KEEP, "namespace", places[row.tenant_id], f"{row} on {row.cluster}")
        now, in_file = Present(work.top), {tenant.pk for tenant in work.tenants.values()}
        others = {t.pk for t in now.tenants.values() if t.personal_for_id} | set(
            linked.values_list("tenant", flat=True)
        )
        others -= in_file
        needed: set[int | None] = set()
        for tenant in sorted(now.tenants.values(), key=lambda tenant: -len(tenant.lineage)):
            if tenant.pk in in_file or others.intersection(tenant.lineage):
                needed.add(tenant.parent_id)
            elif work.remove and (tenant.pk in needed or now.namespaces[tenant.pk]):
                needed.add(tenant.parent_id)
                self.left_out.append(tenant)
                work.note(Verb.KEEP, "tenant", places[tenant.pk], "it still has namespaces or sub-tenants")
            elif work.removes("tenant", places[tenant.pk]):
                lifecycle.delete_tenant(actor=work.actor, tenant=tenant)

    def _make_personal(self, entry: Entry) -> None:
        tenant = self.work.tenants[entry]
        if tenant.personal_for and tenant.personal_for.email == entry.personal_for:
            return
        require_operator(self.work.actor)
        user = person_for(entry.personal_for)
        if tenant.personal_for_id or Tenant.objects.filter(personal_for=user).exists():
            raise RuleBroken(f"{tenant} is someone else's personal tenant, or {user.email} has another.")
        tenant.personal_for = user
        tenant.save(update_fields=["personal_for"])
        audit.record(self.work.actor, "tenant.made_personal", tenant, new=user.email)
        self.work.note(Verb.CHANGE, "tenant", entry.place, f"is the personal tenant of {user.email}")
