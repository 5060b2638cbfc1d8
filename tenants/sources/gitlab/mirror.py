"""Making tenants, namespaces and roles match a snapshot of GitLab. It deletes no tenant and no namespace."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.lifecycle.people import give_personal_tenant
from tenants.lifecycle.tenants import create_tenant, move_namespace, move_tenant
from tenants.namespaces import actions as namespaces
from tenants.namespaces import names
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Right
from tenants.org.actions import tree
from tenants.org.errors import BadInput, RuleBroken, TenureError
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant, User
from tenants.org.names import clean_line
from tenants.org.notifications import notify
from tenants.sources.changes import Change, Verb
from tenants.sources.gitlab import accounts, members
from tenants.sources.gitlab.reading import LEFT, Found, Snapshot
from tenants.sources.models import Account, Connection, Kind, Link, Origin, PersonalProjects

# Each batch is a transaction, so that a large first sync keeps nobody waiting for the lock.
BATCH = 20
NO_OWNER = "Its owner is blocked in GitLab, has been offboarded, or no longer has a role from the connected group."


class Stopped(Exception):
    """The connection was paused or resumed meanwhile, so the reading is of no use."""


class Mirror:
    def __init__(self, connection: Connection, snapshot: Snapshot) -> None:
        self.connection, self.snapshot, self.enabled = connection, snapshot, connection.enabled
        self.changes: list[Change] = []
        self.problems: list[str] = []
        self._people: dict[int, User | None] = {}

    def run(self) -> None:
        """A group or project that a rule refuses is listed under `problems`, and the rest goes ahead."""
        groups = self.snapshot.groups.values()
        # Personal projects come last, since the roles that the others give decide whose count.
        projects = sorted(self.snapshot.projects.values(), key=lambda found: (found.parent_id is None, found.id))
        steps: list[tuple[Callable[[Any], None], Any]] = [
            *((self._group, group) for group in groups),
            # Twice, once all have moved: of two groups that swap names, the first finds its new one taken.
            *((self._name, group) for group in [*groups, *groups]),
            *((self._project, project) for project in projects),
            *((self._gone, which) for which in self.snapshot.gone),
        ]
        for start in range(0, len(steps), BATCH):
            with transaction.atomic():
                lock_tree(self.connection)
                if self.connection.enabled != self.enabled:
                    raise Stopped
                self._people.clear()  # someone may have been offboarded or merged while the lock was free
                for step, thing in steps[start : start + BATCH]:
                    self._attempt(step, thing)

    def _attempt(self, step: Callable[[Any], None], thing: Any) -> None:
        done = len(self.changes)
        try:
            with transaction.atomic():
                step(thing)
        except TenureError as error:
            del self.changes[done:]
            self._people.clear()
            self.problems.append(f"{getattr(thing, 'path', thing)}: {error.message}")

    def _link(self, kind: str, gitlab_id: int | None) -> Link | None:
        rows = Link.objects.filter(url=self.connection.url, kind=kind, gitlab_id=gitlab_id or 0)
        return rows.select_related("tenant", "namespace__tenant").first()

    def _is_outdated(self, link: Link | None) -> bool:
        return bool(link and link.read_at and link.read_at > self.snapshot.began)

    def _claim(self, link: Link | None, found: Found) -> Link:
        """One that another connection has lost, or left behind, is taken over with its tenant or namespace."""
        if link and link.connection_id not in (None, self.connection.pk) and not link.held:
            raise RuleBroken(f"It belongs to the connection of {link.connection}.")
        return link or Link(url=self.connection.url, kind=found.kind, gitlab_id=found.id, path=found.path)

    def _group(self, found: Found) -> None:
        link = self._link(Kind.GROUP, found.id)
        if self._is_outdated(link):
            return
        link = self._claim(link, found)
        if found.id == self.connection.group_id:
            link.tenant = self.connection.tenant
            Connection.objects.filter(pk=self.connection.pk).exclude(group_path=found.path).update(
                group_path=found.path
            )
        elif not (parent := self._parent(found, link)):
            return
        elif link.tenant is None:
            link.tenant = create_tenant(actor=SYSTEM, parent=parent, name=_free_name(found, parent.pk))
            self._note(Verb.ADD, "tenant", found.path, link.tenant.name)
        elif link.tenant.parent_id != parent.pk and not self._move(link, found, parent):
            return
        self._settle(link, link.tenant, found)

    def _project(self, found: Found) -> None:
        link = self._link(Kind.PROJECT, found.id)
        if self._is_outdated(link) or (found.parent_id is None and link and self._is_anothers(link)):
            return
        link = self._claim(link, found)
        if not (tenant := self._parent(found, link) if found.parent_id else self._personal_tenant(found, link)):
            return
        if link.namespace is None:
            if (cluster := self.connection.cluster) is None:
                raise RuleBroken("The connection has no cluster to make its namespace on. Choose one.")
            name = names.suggest(cluster, "-".join(part[:40] for part in found.path.split("/")[-2:]))
            link.namespace = namespaces.create_namespace(actor=SYSTEM, tenant=tenant, cluster=cluster, name=name)
            self._note(Verb.ADD, "namespace", found.path, name)
        elif link.namespace.tenant_id != tenant.pk and not self._move(link, found, tenant):
            return
        self._settle(link, tenant, found)

    def _is_anothers(self, link: Link) -> bool:
        return link.is_personal and not link.held and link.connection_id not in (None, self.connection.pk)

    def _parent(self, found: Found, link: Link) -> Tenant | None:
        """The tenant that it belongs under. What has none cannot keep the access of the place that it left."""
        above = self._link(Kind.GROUP, found.parent_id)
        if above and not above.held and above.connection_id == self.connection.pk:
            return above.tenant
        self._hold(link, above.held if above and above.held else LEFT)
        return None

    def _personal_tenant(self, found: Found, link: Link) -> Tenant | None:
        owner = self._persons([pk])[pk] if (pk := found.owner_id) and self._may_own(pk) else None
        if owner is None or not owner.is_active:
            self._hold(link, NO_OWNER)
            return None
        had = Tenant.objects.filter(personal_for=owner).first()
        tenant = had or give_personal_tenant(owner, found.path.partition("/")[0] if accounts.is_stand_in(owner) else "")
        if tenant is None:
            self._hold(link, "It has become a personal project, and personal tenants are off.")
        elif not had:
            self._note(Verb.ADD, "tenant", found.path, f"{tenant}, the personal tenant of {owner}")
        return tenant

    def _may_own(self, gitlab_id: int) -> bool:
        if self.connection.personal_projects == PersonalProjects.EVERYONE:
            return True
        theirs = Origin.objects.filter(link__connection=self.connection, link__is_personal=False)
        return theirs.filter(gitlab_user_id=gitlab_id).exists()

    def _move(self, link: Link, found: Found, parent: Tenant) -> bool:
        """One that cannot follow is closed: left open, the members of its old group would keep their way in."""
        try:
            with transaction.atomic():
                if link.tenant:
                    if tree.name_is_taken(parent.pk, link.tenant.name):
                        name = _free_name(found, parent.pk, link.tenant.parent_id)
                        tree.rename_tenant(actor=SYSTEM, tenant=link.tenant, name=name)
                    move_tenant(actor=SYSTEM, tenant=link.tenant, parent=parent)
                elif link.namespace:
                    move_namespace(actor=SYSTEM, namespace=link.namespace, tenant=parent)
        except TenureError as error:
            self.problems.append(f"{found.path}: {error.message}")
            link.refresh_from_db()
            self._hold(link, "It was transferred in GitLab and cannot follow yet. An operator can see why.")
            return False
        link.reread = link.reread or (found.kind == Kind.GROUP and not self._is_read_whole(found))
        self._note(Verb.CHANGE, _what(link), found.path, f"moved to {parent}")
        return True

    def _is_read_whole(self, found: Found) -> bool:
        return self.snapshot.whole and found.members is not None

    def _settle(self, link: Link, tenant: Tenant, found: Found) -> None:
        """It is where it belongs: open it if it was held, and give its members their roles."""
        if link.held:
            self._note(Verb.CHANGE, _what(link), found.path, "no longer held")
            audit.record(SYSTEM, "gitlab.returned", tenant, found.path)
            if link.namespace:
                namespaces.change(link.namespace)
        elif link.path != found.path:
            self._note(Verb.CHANGE, _what(link), found.path, f"was {link.path}")
        wanted: dict[str, Any] = {"connection_id": self.connection.pk, "path": found.path, "held": "", "held_at": None}
        wanted["is_personal"] = found.kind == Kind.PROJECT and found.parent_id is None
        if found.members is not None and not self.snapshot.whole:
            wanted |= {"read_at": self.snapshot.began, "reread": found.kind == Kind.GROUP}
        if link.pk is None or link.reread or any(getattr(link, name) != value for name, value in wanted.items()):
            vars(link).update(wanted)
            link.save()
        if found.members is not None:
            self.changes += members.follow(link, tenant, found, self.connection.roles, self._persons(found.members))

    def _persons(self, ids: Iterable[int]) -> dict[int, User | None]:
        if new := [pk for pk in ids if pk not in self._people]:
            url = self.connection.url
            known = {a.gitlab_id: a for a in Account.objects.filter(url=url, gitlab_id__in=new).select_related("user")}
            self._people |= {pk: accounts.follow(url, pk, self.snapshot.people[pk], known.get(pk)) for pk in new}
        return self._people

    def _name(self, found: Found) -> None:
        link = self._link(Kind.GROUP, found.id)
        if not (link and link.tenant) or link.held or self._is_outdated(link) or found.id == self.connection.group_id:
            return
        if link.connection_id != self.connection.pk or (old := link.tenant.name) == _title(found):
            return
        if (name := _free_name(found, link.tenant.parent_id, own=link.tenant)) != old:
            tree.rename_tenant(actor=SYSTEM, tenant=link.tenant, name=name)
            self._note(Verb.CHANGE, "tenant", found.path, f"renamed from {old} to {name}")

    def _gone(self, which: tuple[str, int]) -> None:
        if (link := self._link(*which)) and not self._is_outdated(link):
            self._hold(link, self.snapshot.gone[which])

    def _hold(self, link: Link, reason: str) -> None:
        """Take away its access, and for a group that of all below it."""
        if link.pk is None or link.connection_id != self.connection.pk or link.held:
            return
        below = Q(pk=link.pk)
        if link.tenant:
            path = link.tenant.path
            below |= Q(tenant__path__startswith=path) | Q(namespace__tenant__path__startswith=path)
        now, read_at = timezone.now(), None if self.snapshot.whole else self.snapshot.began
        for each in self.connection.links.filter(below, held="").select_related("tenant", "namespace__tenant"):
            Link.objects.filter(pk=each.pk).update(held=reason, held_at=now, read_at=read_at, reread=False)
            self._note(Verb.HOLD, _what(each), each.path, reason)
            self.changes += members.take_all(SYSTEM, each)
            audit.record(SYSTEM, "gitlab.held", each.home, each.path, new=reason)
            if each.namespace:
                namespaces.change(each.namespace)
        home = link.home
        admins = org.holders(Right.MANAGE, home.lineage)
        nearest = next((admins[pk] for pk in reversed(home.lineage) if admins[pk]), None) or org.operators()
        title = f"{link.path} has lost its access and is held for someone to delete or keep"
        notify(nearest, f"gitlab:{link.pk}:held:{now.timestamp()}", title, body=reason, link="/gitlab/held/")

    def _note(self, verb: Verb, kind: str, place: str, detail: str) -> None:
        self.changes.append(Change(verb, kind, place, detail))


def _what(link: Link) -> str:
    return "tenant" if link.kind == Kind.GROUP else "namespace"


def _title(found: Found) -> str:
    try:
        return clean_line(found.name[:90])
    except BadInput:
        return found.path.rpartition("/")[2][:90]


def _free_name(found: Found, *parents: int | None, own: Tenant | None = None) -> str:
    title = _title(found)
    candidates = itertools.chain([title], (f"{title} ({number})" for number in itertools.count(2)))
    return next(name for name in candidates if not any(tree.name_is_taken(pk, name, own) for pk in parents))
