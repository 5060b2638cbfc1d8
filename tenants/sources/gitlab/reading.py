"""Reading a part of GitLab whole, before anything is changed. Whatever seems to be gone is confirmed by its id."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from tenants.org import queries as org
from tenants.sources.gitlab import accounts
from tenants.sources.gitlab.client import GitLab, GitLabFailed, Row
from tenants.sources.models import Account, Connection, Kind, Link, Origin, PersonalProjects

GONE = "It was deleted in GitLab, or the token can no longer see it."
MARKED = "It is marked for deletion in GitLab."
LEFT = "It is no longer within the connected group."
ASK_AGAIN_AFTER = timedelta(days=1)
_BY_ID = {"order_by": "id", "sort": "asc"}
# People can take such names too, so this only says whom to ask about.
_MAYBE_BOT = re.compile(r"(project|group)_\d+_bot|service_account_")


class Member(NamedTuple):
    level: int
    ends_at: datetime | None


@dataclass
class Found:
    """A group or a project."""

    kind: Kind
    id: int
    name: str
    path: str
    parent_id: int | None  # a group's; None for a personal project
    members: dict[int, Member] | None = None  # by user id; None if they were not read
    with_inherited: bool = True
    owner_id: int | None = None  # of a personal project, if they are active


@dataclass
class Snapshot:
    began: datetime
    whole: bool = False  # all below each group whose members were read is in it
    groups: dict[int, Found] = field(default_factory=dict)  # parents first
    projects: dict[int, Found] = field(default_factory=dict)
    gone: dict[tuple[str, int], str] = field(default_factory=dict)  # by kind and id, why
    people: dict[int, accounts.Profile] = field(default_factory=dict)


def _is_marked(row: Row) -> bool:
    return bool(row.get("marked_for_deletion_on") or row.get("marked_for_deletion_at"))


def _is_active(member: Row) -> bool:
    return member["state"] == "active" and member.get("membership_state", "active") == "active"


def _incomplete(what: str) -> GitLabFailed:
    return GitLabFailed(f"GitLab's listing is incomplete: it leaves out {what}, which GitLab still has.")


@contextmanager
def _strictly() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise GitLabFailed(f"GitLab's answer does not have the expected form ({error!r:.100}).") from error


class Reader:
    """Each of `subtree`, `group` and `project` gives a snapshot or raises GitLabFailed. Use a reader once."""

    def __init__(self, gitlab: GitLab, connection: Connection) -> None:
        self.gitlab, self.connection = gitlab, connection
        self.snapshot = Snapshot(timezone.now())
        self._outside: dict[int, str] = {}  # groups that do not count, and why

    def subtree(self, group_id: int) -> Snapshot:
        """A group and all below it. For the connected group, personal projects too."""
        self.snapshot.whole = True
        is_top = group_id == self.connection.group_id
        # Taken first: what a hook adds while we read must not look as if the listing had missed it.
        expected = self._linked_under(group_id, is_top)
        with _strictly():
            if self._read_group(group_id):
                within = self._list_groups(group_id)
                everything = {"include_subgroups": "true", "with_shared": "false", **_BY_ID}
                rows = {row["id"]: row for row in self.gitlab.each(f"/groups/{group_id}/projects", **everything)}
                for row in rows.values():
                    self._add_project(row)
                if is_top and self._wants_personal_projects():
                    self._list_personal_projects({pk for kind, pk in expected if kind == Kind.PROJECT})
                    within.add(None)
                for kind, pk in expected:
                    self._confirm(kind, pk, within)
            return self._finished()

    def group(self, group_id: int) -> Snapshot:
        with _strictly():
            self._read_group(group_id)
            return self._finished()

    def project(self, project_id: int) -> Snapshot:
        with _strictly():
            self._why_not(self.connection.group_id)  # a 404 means nothing from a GitLab that hides everything
            if row := self.gitlab.one(f"/projects/{project_id}"):
                self._add_project(row)
            else:
                self.snapshot.gone[Kind.PROJECT, project_id] = GONE
            return self._finished()

    def _linked_under(self, group_id: int, is_top: bool) -> list[tuple[str, int]]:
        links = self.connection.links.filter(held="")
        if not is_top:
            path = links.filter(kind=Kind.GROUP, gitlab_id=group_id).values_list("tenant__path", flat=True).first()
            below = Q(tenant__path__startswith=path or "-") | Q(namespace__tenant__path__startswith=path or "-")
            links = links.filter(below)
        return list(links.order_by("kind", "gitlab_id").values_list("kind", "gitlab_id"))

    def _read_group(self, group_id: int) -> bool:
        self._why_not(self.connection.group_id)
        if reason := self._why_not(group_id):
            self.snapshot.gone[Kind.GROUP, group_id] = reason
            return False
        self._read_members(self.snapshot.groups[group_id])
        return True

    def _why_not(self, group_id: int, listed: dict[int, Row] | None = None) -> str:
        """Empty if the group counts, in which case it and its ancestors are in the snapshot afterwards."""
        if group_id in self.snapshot.groups or group_id in self._outside:
            return self._outside.get(group_id, "")
        row = (listed or {}).get(group_id) or self.gitlab.one(f"/groups/{group_id}", with_projects="false")
        is_top = group_id == self.connection.group_id
        if row is None and is_top:
            raise GitLabFailed(f"GitLab answered 404 for {self.connection}. Can the token still see it?", 404)
        self._outside[group_id] = GONE if row is None else MARKED if _is_marked(row) else LEFT
        if row is None or _is_marked(row) or not (is_top or row["parent_id"]):
            return self._outside[group_id]
        if not is_top and (reason := self._why_not(row["parent_id"], listed=listed)):
            self._outside[group_id] = MARKED if reason == MARKED else LEFT
            return self._outside[group_id]
        del self._outside[group_id]
        self.snapshot.groups[group_id] = Found(Kind.GROUP, group_id, row["name"], row["full_path"], row["parent_id"])
        return ""

    def _list_groups(self, top: int) -> set[int | None]:
        rows = self.gitlab.each(f"/groups/{top}/descendant_groups", all_available="true", **_BY_ID)
        listed = {row["id"]: row for row in rows}
        for pk in sorted(listed):
            if reason := self._why_not(pk, listed=listed):
                self.snapshot.gone[Kind.GROUP, pk] = reason
            else:
                self._read_members(self.snapshot.groups[pk])
        return {top, *listed}

    def _add_project(self, row: Row) -> None:
        home, pk = row["namespace"], row["id"]
        is_personal = home["kind"] == "user"
        if is_personal and self.connection.personal_projects == PersonalProjects.OFF:
            reason = LEFT
        elif is_personal or not (reason := self._why_not(home["id"])):
            reason = MARKED if _is_marked(row) else ""
        if reason:
            self.snapshot.gone[Kind.PROJECT, pk] = reason
            return
        found = Found(Kind.PROJECT, pk, row["name"], row["path_with_namespace"], None if is_personal else home["id"])
        # Only the list that has inherited members is rate limited, and the tenant's roles are inherited anyway.
        found.with_inherited = is_personal or bool(row.get("shared_with_groups"))
        members = self._read_members(found)
        if is_personal:
            found.owner_id = next((m for m in members if self.snapshot.people[m].username == home["full_path"]), None)
        self.snapshot.projects[pk] = found

    def _wants_personal_projects(self) -> bool:
        if self.connection.personal_projects == PersonalProjects.OFF:
            return False
        return bool(org.installation().personal_parent) or self.connection.links.filter(is_personal=True).exists()

    def _list_personal_projects(self, linked: set[int]) -> None:
        wanted = self.connection.personal_projects
        members = {profile.username for profile in self.snapshot.people.values()}
        rows = self.gitlab.each("/projects", pagination="keyset", **_BY_ID)
        for row in [row for row in rows if row["namespace"]["kind"] == "user"]:
            if wanted == PersonalProjects.EVERYONE or row["id"] in linked or row["namespace"]["full_path"] in members:
                self._add_project(row)

    def _confirm(self, kind: str, pk: int, within: set[int | None]) -> None:
        """What was not listed is gone, or has moved, or shows that the listing cannot be trusted.

        `within` has the groups whose contents were listed, and None if personal projects were.
        """
        snapshot = self.snapshot
        if (kind, pk) in snapshot.gone:
            return
        if kind == Kind.GROUP and pk not in within:
            if reason := self._why_not(pk):
                snapshot.gone[kind, pk] = reason
            elif snapshot.groups[pk].parent_id in within - {None}:
                raise _incomplete(snapshot.groups[pk].path)
        elif kind == Kind.PROJECT and pk not in snapshot.projects:
            if (row := self.gitlab.one(f"/projects/{pk}")) is None:
                snapshot.gone[kind, pk] = GONE
                return
            self._add_project(row)
            found = snapshot.projects.get(pk)
            if found and found.parent_id in within:
                raise _incomplete(found.path)

    def _read_members(self, found: Found) -> dict[int, Member]:
        path = f"/{found.kind}s/{found.id}/members" + ("/all" if found.with_inherited else "")
        rows = list(self.gitlab.each(path, **({"state": "active"} if found.with_inherited else {})))
        given = Origin.objects.filter(link__url=self.connection.url, link__kind=found.kind, link__gitlab_id=found.id)
        holders = given.filter(membership__created_at__lt=self.snapshot.began).exclude(gitlab_user_id=None)
        expected = set(holders.values_list("gitlab_user_id", flat=True))
        if found.kind == Kind.PROJECT and found.parent_id is None:  # its owner's role is on their personal tenant
            link = Link.objects.filter(url=self.connection.url, kind=found.kind, gitlab_id=found.id)
            owner = Account.objects.filter(
                url=self.connection.url, user__in=link.values("namespace__tenant__personal_for")
            )
            expected.update(owner.values_list("gitlab_id", flat=True))
        for pk in expected - {row["id"] for row in rows}:
            if (row := self.gitlab.one(f"{path}/{pk}")) and _is_active(row):
                raise _incomplete(f"{row['username']} in {found.path}")
        found.members = {}
        for row in filter(_is_active, rows):
            # A membership has expired on its date, not after it.
            day = row.get("expires_at") and date.fromisoformat(row["expires_at"][:10])
            found.members[row["id"]] = Member(row["access_level"], datetime.combine(day, time(), UTC) if day else None)
            self.snapshot.people[row["id"]] = accounts.Profile(row["username"], row.get("name") or "")
        return found.members

    def _finished(self) -> Snapshot:
        linked = set(self.connection.links.filter(kind=Kind.GROUP, held="").values_list("gitlab_id", flat=True))
        for group in self.snapshot.groups.values():
            if group.members is None and group.id not in linked and self.snapshot.projects:
                self._read_members(group)
        self._ask_who()
        return self.snapshot

    def _ask_who(self) -> None:
        """Member rows say neither who is a bot nor anyone's address, which matters if people sign in elsewhere."""
        people, need_addresses = self.snapshot.people, not accounts.signs_people_in(self.connection.url)
        known = Account.objects.filter(url=self.connection.url).select_related("user")
        settled: dict[int, bool] = defaultdict(bool)
        for account in known if self.snapshot.whole else known.filter(gitlab_id__in=people):
            lately = account.asked_at and account.asked_at > self.snapshot.began - ASK_AGAIN_AFTER
            is_unknown = account.user and accounts.is_stand_in(account.user)
            # Asking again is left to full syncs, so that no hook waits for it.
            settled[account.gitlab_id] = bool(lately) or not is_unknown or not self.snapshot.whole
        for pk, profile in people.items():
            if not settled[pk] and (need_addresses or _MAYBE_BOT.match(profile.username)):
                try:
                    row = self.gitlab.one(f"/users/{pk}") or {}
                except GitLabFailed:
                    return  # roles do not depend on it, and the next sync asks about the rest
                confirmed = row.get("email") if row.get("confirmed_at") else row.get("public_email")
                profile.asked, profile.is_bot = True, bool(row.get("bot"))
                profile.email = (confirmed or "") if need_addresses else ""
