"""Applying what the file puts in tenants that have their place: quota, defaults, roles and sign-in groups."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from tenants.namespaces.models import Namespace
from tenants.org.access import Right
from tenants.org.actions import roles
from tenants.org.errors import BadInput
from tenants.org.models import Membership, Tenant
from tenants.quota import actions as quota
from tenants.quota import figures
from tenants.quota.figures import Figures
from tenants.quota.quantities import canonical_or_none
from tenants.quota.resources import scoped
from tenants.sources.changes import Verb
from tenants.sources.orgfile.outcome import Applying
from tenants.sources.orgfile.present import Present
from tenants.sources.orgfile.reading import Entry, Figure, Holders, Quota, at

Places = Iterable[tuple[Entry, Holders, Namespace | None]]
_UNSET: dict[str, int | None] = {"limit": None, "guarantee": 0}


def _differences(
    work: Applying, kind: str, entry: Entry, wanted: Quota, present: Mapping[tuple[str, str], Figures]
) -> Iterator[tuple[int, str, str, Figures]]:
    """For each cluster and priority class that differs: a line, the two names, and what to set."""
    for cluster, priority_class in dict.fromkeys([*wanted, *present]):
        asked, now = wanted.get((cluster, priority_class), {}), present.get((cluster, priority_class), {})
        changed: Figures = {}
        for resource in dict.fromkeys([*asked, *now]):
            parts = asked[resource].parts if resource in asked else {}
            for part, old in now.get(resource, _UNSET).items():
                if (new := parts.get(part, _UNSET[part])) == old:
                    continue
                what = f"{scoped(resource, priority_class)} {part} on {cluster}"
                before, after = (canonical_or_none(resource, amount) or "unset" for amount in (old, new))
                if part in parts and old == _UNSET[part]:
                    work.note(Verb.ADD, kind, entry.place, f"{what} {after}")
                elif part in parts:
                    work.note(Verb.CHANGE, kind, entry.place, f"{what} {before} → {after}")
                elif not work.removes(kind, entry.place, f"{what} {before}"):
                    continue
                changed.setdefault(resource, {})[part] = new
        if changed:
            yield asked.get(next(iter(changed)), Figure(entry.line, {})).line, cluster, priority_class, changed


def apply_quota(work: Applying, present: Present) -> None:
    """The rules that tie one tenant's figures to another's are for the caller to check, once all are stored."""
    for entry, tenant in work.tenants.items():
        if not (entry.quota or entry.parent or work.actor.can_from_above(Right.DELEGATE, tenant)):
            continue  # an admin's file need not repeat the quota that is set for them from above
        for line, name, scope, changed in _differences(work, "quota", entry, entry.quota, present.quota[tenant.pk]):
            with at(line):
                quota.require_delegation(work.actor, tenant, work.cluster(name), scope, changed)
                quota.store_delegated(work.actor, tenant, work.cluster(name), scope, changed)


def apply_child_defaults(work: Applying, present: Present) -> None:
    for entry, tenant in work.tenants.items():
        now = present.child_defaults[tenant.pk]
        for line, name, scope, changed in _differences(work, "child default", entry, entry.child_default, now):
            with at(line):
                if scope:
                    raise BadInput("A default for new children cannot be scoped to a priority class.")
                written = figures.written(changed)
                quota.set_child_default(actor=work.actor, tenant=tenant, cluster=work.cluster(name), quota=written)


def _described(role: str, email: str, namespace: Namespace | None, until: datetime | None) -> str:
    ending = f" until {timezone.localtime(until):%Y-%m-%d %H:%M %Z}" if until else ""
    return f"{email} as {role}" + (f" in {namespace}" if namespace else "") + ending


class _Due(NamedTuple):
    """A role to give, or one that is `held` and gets another end."""

    entry: Entry
    line: int
    namespace: Namespace | None
    role: str
    email: str
    until: datetime | None
    held: Membership | None


def _due(work: Applying, present: Present, places: Places) -> Iterator[_Due]:
    now = timezone.now()
    for entry, wanted, namespace in places:
        there = present.roles[work.tenants[entry].pk, namespace.pk if namespace else None]
        for (role, email), (line, until) in wanted.items():
            held = there.get((role, email))
            if (held and held.ends_at == until) or (until and until <= now and not held):
                continue  # a file in git outlives the roles in it, and must stay good to apply
            with at(line):
                roles.clean_person_email(email)
            yield _Due(entry, line, namespace, role, email, until, held)


def give_roles(work: Applying, present: Present, places: Places) -> None:
    due = list(_due(work, present, places))
    people = roles.people_for([each.email for each in due])
    for entry, line, namespace, role, email, until, held in due:
        with at(line):
            if held:
                roles.change_membership(actor=work.actor, membership=held, role=role, ends_at=until)
            else:
                tenant = work.tenants[entry]
                new = Membership(user=people[email], tenant=tenant, role=role, namespace=namespace, ends_at=until)
                roles.check_new(work.actor, new)
                roles.give(work.actor, new)
        work.note(Verb.CHANGE if held else Verb.ADD, "role", entry.place, _described(role, email, namespace, until))


def take_roles(
    work: Applying, present: Present, place: str, tenant: Tenant, wanted: Holders, namespace: Namespace | None
) -> None:
    for (role, email), held in present.roles[tenant.pk, namespace.pk if namespace else None].items():
        if (role, email) not in wanted and work.removes("role", place, _described(role, email, namespace, None)):
            roles.remove_member(actor=work.actor, membership=held)


def apply_groups(work: Applying, present: Present, place: str, tenant: Tenant, wanted: Holders) -> None:
    mapped = present.groups[tenant.pk]
    for (role, group), (line, _) in wanted.items():
        if (role, group) not in mapped:
            with at(line):
                roles.map_group(actor=work.actor, group=group, tenant=tenant, role=role)
            work.note(Verb.ADD, "group", place, f"{group} as {role}")
    for (role, group), mapping in mapped.items():
        if (role, group) not in wanted and work.removes("group", place, f"{group} as {role}"):
            roles.unmap_group(actor=work.actor, mapping=mapping)
