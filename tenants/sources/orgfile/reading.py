"""From the file's text to what it asks for, each part with its line. Nothing here touches the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple

import yaml
from django.utils import timezone

from tenants.org import safe_yaml
from tenants.org.errors import BadInput, TenureError
from tenants.org.models import Role
from tenants.org.names import DNS_LABEL, DNS_LABEL_HINT, clean_email, clean_line
from tenants.org.safe_yaml import refusal
from tenants.quota import figures
from tenants.quota.resources import unscoped

MAX_BYTES = 32 * 2**20
VERSION = 1
_TENANT = ("name", "key", "personal_for", "quota", "child_default", "roles", "groups", "namespaces", "tenants")
_NAMESPACE = ("name", "cluster", "mode", "roles")


class Figure(NamedTuple):
    line: int
    parts: dict[str, int | None]


class Holder(NamedTuple):
    line: int
    until: datetime | None


# By cluster's name and priority class, then by resource.
Quota = dict[tuple[str, str], dict[str, Figure]]
# By role, and address or sign-in group.
Holders = dict[tuple[str, str], Holder]


@dataclass
class NamespaceEntry:
    line: int
    name: str
    cluster: str
    mode: str  # empty: as it is
    roles: Holders


@dataclass(eq=False)
class Entry:
    """A tenant."""

    line: int
    name: str
    key: str
    personal_for: str
    quota: Quota
    child_default: Quota
    roles: Holders
    groups: Holders
    namespaces: list[NamespaceEntry]
    parent: "Entry | None"
    children: list["Entry"] = field(default_factory=list)

    def walk(self) -> Iterator["Entry"]:
        """Itself and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def place(self) -> str:
        return f"{self.parent.place} / {self.name}" if self.parent and self.parent.parent else self.name


@contextmanager
def at(line: int) -> Iterator[None]:
    """Puts the line before whatever is refused inside."""
    try:
        yield
    except TenureError as error:
        raise type(error)(f"Line {line}: {error.message}") from error


def read(text: bytes | str) -> Entry:
    node = safe_yaml.compose(text, max_bytes=MAX_BYTES)
    if node is None or _is_null(node):
        raise BadInput("The file is empty. Start from an export.")
    fields = _fields(node, ("version", *_TENANT))
    if "version" in fields and _text(fields["version"]) != str(VERSION):
        raise refusal(fields["version"], f"only version {VERSION} of this file is known.")
    top = _tenant(node, fields, None)
    _check_each_once(top)
    return top


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def _is_null(node: yaml.Node | None) -> bool:
    return node is None or node.tag.endswith(":null")


def _text(node: yaml.Node | None) -> str:
    """As it was written: a tenant can be called No or 1.10, which YAML would read as other things."""
    if node is None or _is_null(node):
        return ""
    if not isinstance(node, yaml.ScalarNode):
        raise refusal(node, "one value is expected here, not a list or a mapping.")
    if "\0" in node.value:
        raise refusal(node, "text cannot hold NUL characters.")
    return node.value.strip()


def _pairs(node: yaml.Node | None) -> list[tuple[yaml.Node, yaml.Node]]:
    if node is None or _is_null(node):
        return []
    if not isinstance(node, yaml.MappingNode):
        raise refusal(node, "a mapping is expected here: lines of the form `name: value`.")
    merged = [pair for key, other in node.value if key.tag.endswith(":merge") for pair in _merged(other)]
    own = [(key, value) for key, value in node.value if not key.tag.endswith(":merge")]
    return list({_text(key): (key, value) for key, value in (*merged, *own)}.values()) if merged else own


def _merged(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    return [pair for part in reversed(_items(node)) for pair in _pairs(part)]


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    """One thing can stand for a list of one."""
    return [] if node is None or _is_null(node) else node.value if isinstance(node, yaml.SequenceNode) else [node]


def _fields(node: yaml.Node | None, known: tuple[str, ...]) -> dict[str, yaml.Node]:
    fields = {}
    for key, value in _pairs(node):
        if (name := _text(key)) not in known:
            close = get_close_matches(name[:50].lower(), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Use {', '.join(known)}."
            raise refusal(key, f"“{name[:50]}” is not known here. {hint}")
        fields[name] = value
    return fields


def _needed(node: yaml.Node, fields: dict[str, yaml.Node], name: str) -> str:
    if not (text := _text(fields.get(name))):
        raise refusal(node, f"`{name}` is missing.")
    return text


def _tenant(node: yaml.Node, fields: dict[str, yaml.Node], parent: Entry | None) -> Entry:
    name, key, person = _needed(node, fields, "name"), _text(fields.get("key")), _text(fields.get("personal_for"))
    if key and not DNS_LABEL.fullmatch(key):
        raise refusal(fields["key"], f"this is not a key. {DNS_LABEL_HINT}")
    with at(_line(fields["name"])):
        name = clean_line(name)
    with at(_line(fields.get("personal_for", node))):
        person = person and clean_email(person)
    entry = Entry(
        line=_line(node),
        name=name,
        key=key,
        personal_for=person,
        quota=_quota(fields.get("quota")),
        child_default=_quota(fields.get("child_default")),
        roles=_holders(fields.get("roles")),
        groups=_holders(fields.get("groups"), are_groups=True),
        namespaces=[_namespace(item) for item in _items(fields.get("namespaces"))],
        parent=parent,
    )
    entry.children = [_tenant(item, _fields(item, _TENANT), entry) for item in _items(fields.get("tenants"))]
    return entry


def _namespace(node: yaml.Node) -> NamespaceEntry:
    fields = _fields(node, _NAMESPACE)
    name, cluster = _needed(node, fields, "name"), _needed(node, fields, "cluster")
    return NamespaceEntry(_line(node), name, cluster, _text(fields.get("mode")), _holders(fields.get("roles")))


def _quota(node: yaml.Node | None) -> Quota:
    quota: Quota = {}
    for cluster, resources in _pairs(node):
        if isinstance(resources, yaml.ScalarNode) and not _is_null(resources):
            raise refusal(cluster, "quota goes under a cluster's name, like `main: {cpu: 4}`.")
        for key, given in _pairs(resources):
            name, priority_class = unscoped(_text(key))
            parts = {"limit": given} if isinstance(given, yaml.ScalarNode) else _fields(given, ("limit", "guarantee"))
            typed = {part: _text(value) or None for part, value in parts.items()}
            known = quota.setdefault((_text(cluster), priority_class), {})
            with at(_line(key)):
                for resource, amounts in figures.parse({name: typed}, priority_class).items():
                    if resource in known:
                        raise BadInput(f"{name} is another name for {resource}, which is given too.")
                    known[resource] = Figure(_line(key), amounts)
    return quota


def _holders(node: yaml.Node | None, *, are_groups: bool = False) -> Holders:
    holders: Holders = {}
    for role, listed in _fields(node, tuple(Role.values)).items():
        for item in _items(listed):
            if are_groups or isinstance(item, yaml.ScalarNode):
                who, until = _text(item), None
            else:
                fields = _fields(item, ("email", "until"))
                who, until = _needed(item, fields, "email"), _moment(fields.get("until"))
            with at(_line(item)):
                who = clean_line(who, "group", 200) if are_groups else clean_email(who)
            if (earlier := holders.get((role, who))) and earlier.until != until:
                raise refusal(item, f"{who} has this role on line {earlier.line} too, with another end.")
            holders[role, who] = Holder(_line(item), until)
    return holders


def _moment(node: yaml.Node | None) -> datetime | None:
    if node is None or not (text := _text(node)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise refusal(node, f"“{text[:40]}” is not a time. Write 2030-06-30 or 2030-06-30T17:00:00Z.") from None
    if not 1970 <= moment.year < 3000:
        raise refusal(node, "give a time in the years 1970 to 2999.")
    return moment if moment.tzinfo else timezone.make_aware(moment)


def _check_each_once(top: Entry) -> None:
    first: dict[object, int] = {}

    def once(identity: object, line: int, what: str) -> None:
        if identity in first:
            raise BadInput(f"Line {line}: {what} is on line {first[identity]} too.")
        first[identity] = line

    for entry in top.walk():
        once((entry.parent, entry.name.casefold()), entry.line, f"a sibling called {entry.name}")
        if entry.key:
            once(entry.key, entry.line, f"the key {entry.key}")
        for namespace in entry.namespaces:
            once((namespace.cluster, namespace.name), namespace.line, f"the namespace {namespace.name}")
