"""Enrolling a class: a role for each person and, if asked, a sub-tenant and namespace for each student or team."""

import enum
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import date, datetime, time
from typing import Any

from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.lifecycle.tenants import create_tenant
from tenants.namespaces import names
from tenants.namespaces.actions import create_namespace
from tenants.namespaces.models import Namespace
from tenants.org import audit
from tenants.org.access import Actor, Right, require
from tenants.org.actions import profiles, roles
from tenants.org.errors import BadInput, TenureError
from tenants.org.locks import lock_tree
from tenants.org.models import Membership, Role, Tenant, User
from tenants.org.names import clean_line
from tenants.quota import actions as quota
from tenants.quota import figures, shares
from tenants.quota.models import Allocation
from tenants.sources.changes import all_or_nothing
from tenants.sources.models import Roster
from tenants.sources.rosters import reading, tables
from tenants.sources.rosters.reading import Listed

ROLES = (Role.MEMBER.value, Role.VIEWER.value, Role.ADMIN.value)
MOST_SUB_TENANTS = 1000  # other writes wait while a list is applied


class Per(enum.StrEnum):
    """What gets a sub-tenant and a namespace of its own."""

    NONE = "none"
    STUDENT = "student"
    TEAM = "team"


class Status(enum.StrEnum):
    NEW = "new"
    EXISTING = "existing"
    DUPLICATE = "duplicate"
    INVALID = "invalid"


STATUSES = [status.value for status in Status]


@dataclass
class Row:
    line: int
    email: str
    name: str
    team: str
    status: str = Status.NEW
    detail: str = ""
    tenant: int | None = None  # ids are unset in a preview
    namespace: int | None = None
    namespace_name: str = ""


@dataclass
class Enrolment:
    rows: list[Row]
    changed: bool = False
    roster: Roster | None = None


@dataclass
class Terms:
    role: str = Role.MEMBER
    per: str = Per.NONE
    cluster: Cluster | None = None  # can be left out where there is only one
    quota: Any = field(default_factory=dict)  # for each sub-tenant, as people write it
    ends_on: date | None = None  # the last day of access

    @property
    def ends_at(self) -> datetime | None:
        return timezone.make_aware(datetime.combine(self.ends_on, time(23, 59, 59))) if self.ends_on else None


def read(
    actor: Actor,
    tenant: Tenant,
    *,
    file: bytes | None = None,
    text: str = "",
    sheet: str = "",
    email_column: str = "",
    team_column: str = "",
) -> list[Listed]:
    require(actor, Right.MANAGE, tenant)  # before the work of parsing
    if (file is None) == (not text.strip()):
        raise BadInput("Give either a file or pasted addresses.", field="file")
    columns = reading.Columns(email_column.strip(), team_column.strip())
    return reading.of_paste(text, columns) if file is None else reading.of_table(tables.of_file(file, sheet), columns)


def enrol(*, actor: Actor, tenant: Tenant, people: list[Listed], terms: Terms, dry_run: bool = False) -> Enrolment:
    """Rows that are invalid or duplicates are skipped. Any other refusal stops it whole. Nobody is removed."""
    with all_or_nothing(dry_run=dry_run):
        lock_tree(tenant)
        require(actor, Right.MANAGE, tenant)
        enrolling = _Enrolling(actor, tenant, terms, people)
        outcome = enrolling.run()
        if outcome.changed and not dry_run:
            stored = [asdict(row) for row in outcome.rows]
            outcome.roster = Roster.objects.create(tenant=tenant, created_by=str(actor), size=len(stored), rows=stored)
            audit.record(actor, "roster.applied", tenant, new={"rows": len(stored), "per": terms.per})
    if dry_run:
        for row in outcome.rows:
            row.tenant = row.namespace = None
    return outcome


def _check(terms: Terms, people: list[Listed]) -> None:
    if terms.role not in ROLES:
        raise BadInput(f"Choose one of {', '.join(ROLES)}.", field="role")
    if terms.per not in list(Per):
        raise BadInput(f"Choose one of {', '.join(Per)}.", field="per")
    if terms.ends_on and not timezone.localdate() <= terms.ends_on < date(3000, 1, 1):
        raise BadInput("The last day must be today or later, and before the year 3000.", field="ends_on")
    if terms.per == Per.NONE and terms.quota:
        raise BadInput("A quota is for each student's or team's sub-tenant, and none are being made.", field="quota")
    if terms.per == Per.TEAM and not any(person.team for person in people):
        raise BadInput("No single column is headed Team or Group. Say which has the teams.", field="team_column")


def _shown(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text[:254].split())))


def _only_cluster() -> Cluster:
    if len(found := list(clusters()[:2])) != 1:
        raise BadInput("Choose the cluster for the namespaces.", field="cluster")
    return found[0]


class _Enrolling:
    def __init__(self, actor: Actor, tenant: Tenant, terms: Terms, people: list[Listed]) -> None:
        _check(terms, people)
        self.actor, self.tenant, self.terms, self.people = actor, tenant, terms, people
        self.cluster = None if terms.per == Per.NONE else terms.cluster or _only_cluster()
        self.quota = figures.parse(terms.quota or {})
        self.outcome = Enrolment([])
        self.children = {child.name.casefold(): child for child in tenant.children.all()}
        spaces = Namespace.objects.filter(tenant__parent=tenant, cluster=self.cluster, delete_asked_at=None)
        self.namespaces = {row.tenant_id: row for row in spaces.defer("applied").order_by("-pk")}
        given = Membership.objects.in_force(timezone.now()).filter(namespace=None, mapping=None, origin=None)
        given = given.filter(tenant__path__startswith=tenant.path, role=terms.role).select_related("user")
        self.held = {(row.tenant_id, row.user.email): row for row in given}
        self.offboarded = set(User.objects.filter(is_active=False).values_list("email", flat=True))
        self.first_lines: dict[tuple[str, str], int] = {}

    def run(self) -> Enrolment:
        self.outcome.rows = [self._judged(person) for person in self.people]
        valid = [row for row in self.outcome.rows if row.status == Status.NEW]
        if len({place for _, place in self.first_lines}) > MOST_SUB_TENANTS:
            raise BadInput(f"One list can make {MOST_SUB_TENANTS:,} sub-tenants at most. Split it.", field="per")
        if self.cluster:
            with shares.checked(self.cluster, self.tenant, timezone.now()):
                self._each(valid)
        else:
            self._each(valid)
        return self.outcome

    def _judged(self, person: Listed) -> Row:
        row = Row(person.line, _shown(person.email), _shown(person.name), _shown(person.team))
        try:
            if not person.email:
                raise BadInput("It has no address.")
            row.email = roles.clean_person_email(person.email)
            if person.left:
                raise BadInput(f"The status is {clean_line(person.left[:40])}.")
            if row.email in self.offboarded:
                raise BadInput("They were offboarded. An operator can let them back in.")
            if self.terms.per == Per.TEAM and not person.team:
                raise BadInput("It has no team.")
            place = self._home_name(row).casefold()
        except BadInput as error:
            row.status, row.detail = Status.INVALID, error.message
            return row
        if (first := self.first_lines.get((row.email, place))) is not None:
            row.status, row.detail = Status.DUPLICATE, f"The same as line {first}."
        self.first_lines.setdefault((row.email, place), row.line)
        return row

    def _home_name(self, row: Row) -> str:
        """A student's sub-tenant goes by their address, which unlike a name is the same in the next list."""
        if self.terms.per == Per.TEAM:
            return clean_line(f"Team {row.team}" if row.team.isdecimal() else row.team)
        return clean_line(row.email) if self.terms.per == Per.STUDENT else ""

    def _each(self, rows: Iterable[Row]) -> None:
        for row in rows:
            try:
                done = self._enrol(row)
            except TenureError as error:
                raise type(error)(f"Line {row.line}: {error.message}", field=error.field) from error
            self.outcome.changed |= bool(done)
            row.detail = f"Gets {', '.join(done)}." if done else ""

    def _enrol(self, row: Row) -> list[str]:
        """Gives what it made or changed, in words."""
        done: list[str] = []
        home = self._home(row, self.cluster, done) if self.cluster else self.tenant
        role, ends_at, row.tenant = self.terms.role, self.terms.ends_at, home.pk
        if held := self.held.get((home.pk, row.email)):
            row.status = Status.EXISTING
            if ends_at and held.ends_at != ends_at:
                roles.change_membership(actor=self.actor, membership=held, role=role, ends_at=ends_at)
                done.append("a new last day")
            return done
        user = roles.add_member(actor=self.actor, tenant=home, email=row.email, role=role, ends_at=ends_at).user
        if row.name and not user.name:
            profiles.follow_provider(user, name=row.name, verified_email=None)
        return [f"the role {role}", *done]

    def _home(self, row: Row, cluster: Cluster, done: list[str]) -> Tenant:
        name = self._home_name(row)
        if is_new := not (home := self.children.get(name.casefold())):
            home = self.children[name.casefold()] = create_tenant(actor=self.actor, parent=self.tenant, name=name)
            done.append("a sub-tenant")
        assert home
        if self.quota and (is_new or self._quota_differs(home, cluster)):
            quota.require_delegation(self.actor, home, cluster, "", self.quota)
            quota.store_delegated(self.actor, home, cluster, "", self.quota)
            done.append("quota" if is_new else "a new quota")
        if not (namespace := self.namespaces.get(home.pk)):
            free = names.suggest(cluster, f"{self.tenant.slug[:25]}-{name.partition('@')[0]}")
            namespace = create_namespace(actor=self.actor, tenant=home, cluster=cluster, name=free)
            self.namespaces[home.pk] = namespace
            done.append("a namespace")
        row.namespace, row.namespace_name = namespace.pk, namespace.name
        return home

    def _quota_differs(self, home: Tenant, cluster: Cluster) -> bool:
        now = quota.delegated_to(home, cluster)
        return any(
            getattr(now.get(resource, Allocation()), part) != amount
            for resource, parts in self.quota.items()
            for part, amount in parts.items()
        )
