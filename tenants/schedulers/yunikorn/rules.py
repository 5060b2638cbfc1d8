"""What YuniKorn 1.8 and 1.9 refuse in a queues.yaml, when validating it or when loading it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from tenants.clusters.labels import Object
from tenants.quota.quantities import thousandths
from tenants.quota.sizes import Size

CPU = "vcore"

_QUEUE = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
_QUANTITY = re.compile(r"([0-9]{1,19})\s*(m|k|Ki|[MGTPE]i?)?")
_NAMES = {
    "users": re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*[$]?"),
    "groups": re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*"),
}
# By (users or groups, name): the resources and the number of applications allowed.
_Limits = dict[tuple[str, str], tuple[Size, int]]


def amount(resource: str, quantity: str) -> int | None:
    """In millicores, bytes or a count. None if YuniKorn would not accept it."""
    match = _QUANTITY.fullmatch(quantity.strip())
    if not match or (match[2] == "m" and resource != CPU):
        return None
    scaled = thousandths(match[1] + (match[2] or "")) // (1 if resource == CPU else 1000)
    return scaled if scaled < 2**63 else None


def _beyond(size: Mapping[str, int], bound: Mapping[str, int]) -> str:
    return ", ".join(resource for resource, figure in size.items() if figure > bound.get(resource, figure))


def _least(one: Size, other: Size) -> Size:
    return one | {resource: min(figure, one.get(resource, figure)) for resource, figure in other.items()}


class _Check:
    def __init__(self) -> None:
        self.problems: list[str] = []

    def size(self, where: str, quantities: Mapping[str, str]) -> Size:
        size = {}
        for resource, quantity in quantities.items():
            if (figure := amount(resource, quantity)) is None:
                self.problems.append(f"{where}: {quantity[:40]!r} is not a quantity of {resource[:80]}.")
            else:
                size[resource] = figure
        return size

    def fits(self, where: str, what: str, size: Mapping[str, int], bound_name: str, bound: Size) -> None:
        if over := _beyond(size, bound):
            self.problems.append(f"{where}: {what} more {over} than {bound_name}.")

    def queue(self, queue: Object, path: str, ceiling: Size, applications: int, limits: _Limits) -> Size:
        """Gives what it counts as guaranteed in its parent's sum."""
        resources, children = queue.get("resources", {}), queue.get("queues", ())
        most, guaranteed = self.size(path, resources.get("max", {})), self.size(path, resources.get("guaranteed", {}))
        if not _QUEUE.fullmatch(queue.get("name", "")):
            self.problems.append(f"{path}: a name has 1 to 64 letters, digits or any of _:#/@-.")
        self.fits(path, "it is guaranteed", guaranteed, "its max", most)
        self.fits(path, "its max is", most, "the max above it", ceiling)
        own = queue.get("maxapplications", 0)
        if applications and not 0 < own <= applications:
            self.problems.append(f"{path}: maxapplications must be set, to {applications} at most, like its parent's.")
        for field in ("submitacl", "adminacl"):
            if (acl := queue.get(field)) and (len(acl.split()) > 2 or acl.count(" ") > 1):
                self.problems.append(f"{path}: {field} is users, one space, then groups.")
        for part in queue.get("childtemplate", {}).get("resources", {}).values():
            self.size(path, part)
        if "limits" in queue:
            limits = self.limits(queue["limits"], path, most, own, limits)
        if not children:
            return guaranteed
        ceiling, below = _least(ceiling, most), Counter[str]()
        for name, count in Counter(child.get("name", "").lower() for child in children).items():
            if count > 1:
                self.problems.append(f"{path}: {count} of its queues are called {name[:80]}.")
        for child in children:
            if size := self.queue(child, f"{path}.{child.get('name', '')[:80]}", ceiling, own, limits):
                below.update(size)
        self.fits(path, "its queues are guaranteed", below, "it is", guaranteed)
        self.fits(path, "its queues are guaranteed", below, "it may use", ceiling)
        return guaranteed if any(guaranteed.values()) else below

    def limits(self, entries: list[Object], path: str, most: Size, applications: int, above: _Limits) -> _Limits:
        own: _Limits = {}
        for entry in entries:
            size, count = self.size(path, entry.get("maxresources", {})), entry.get("maxapplications", 0)
            if not (entry.get("users") or entry.get("groups")):
                self.problems.append(f"{path}: a limit names no user or group.")
            if not (any(size.values()) if size else count):
                self.problems.append(f"{path}: a limit needs maxapplications, or maxresources above zero.")
            self.fits(path, "a limit allows", size, "the queue's max", most)
            if applications and count > applications:
                self.problems.append(f"{path}: a limit allows more applications than the queue.")
            for kind, name in [(field, name) for field in _NAMES for name in entry.get(field, ())]:
                who = f"the limit of the {kind[:-1]} {name[:80]}"
                if name != "*" and not _NAMES[kind].fullmatch(name):
                    self.problems.append(f"{path}: {name[:80]!r} is not a valid name among {kind}.")
                if (kind, name) in own or (kind, "*") in own:
                    self.problems.append(f"{path}: {who} is given twice, or after *.")
                if (kind, name) == ("groups", "*") and not any(other == kind for other, _ in own):
                    self.problems.append(f"{path}: the group * needs a named group before it.")
                bound, bound_count = above.get((kind, name)) or above.get((kind, "*")) or ({}, 0)
                self.fits(path, f"{who} allows", size, "the one above it", bound)
                if bound_count and not 0 < count <= bound_count:
                    self.problems.append(f"{path}: {who} needs maxapplications of {bound_count} at most, as above it.")
                own[kind, name] = _least(bound, size), count
        return above | own

    def partition(self, partition: Object) -> None:
        root, where = partition["queues"][0], f"partition {partition['name'][:80]}"
        if root["name"] != "root":
            self.problems.append(f"{where}: write root in lower case.")
        if root.get("resources"):
            self.problems.append(f"{where}: root can have neither guaranteed nor max.")
        if partition.get("limits") and root.get("limits", partition["limits"]) not in ([], partition["limits"]):
            self.problems.append(f"{where}: its limits and root's differ.")
        sorting = partition.get("nodesortpolicy", {})
        if sorting.get("type", "") not in ("", "fair", "binpacking"):
            self.problems.append(f"{where}: nodesortpolicy is fair or binpacking.")
        if any(weight < 0 for weight in sorting.get("resourceweights", {}).values()):
            self.problems.append(f"{where}: resourceweights cannot be negative.")
        self.queue(root | {"limits": root.get("limits") or partition.get("limits", [])}, "root", {}, 0, {})
        for number, rule in enumerate(partition.get("placementrules", ()), 1):
            self.problems += (f"{where}, placement rule {number}: {why}" for why in _rule_problems(rule, root))


def _is_filter(kind: str, item: str) -> bool:
    # Go's regular expressions are not Python's, so whether one compiles is left to YuniKorn.
    return bool(_NAMES[kind].fullmatch(item) or set(item) & set("^$*+?()[{}|"))


def _rule_problems(top: Object, root: Object) -> Iterator[str]:
    chain = [top]
    while "parent" in chain[0]:
        chain.insert(0, chain[0]["parent"])
    names = [rule.get("name", "").lower() for rule in chain]
    for name, rule in zip(names, chain, strict=True):
        screen = rule.get("filter", {})
        if name not in ("provided", "user", "fixed", "tag"):
            yield "a rule is provided, user, fixed or tag."
        if name in ("fixed", "tag") and not rule.get("value"):
            yield f"a {name} rule needs a value."
        elif name == "fixed" and not all(map(_QUEUE.fullmatch, rule["value"].split("."))):
            yield f"{rule['value'][:80]!r} is not the path of a queue."
        if screen.get("type", "").lower() not in ("", "allow", "deny"):
            yield "a filter's type is allow or deny."
        for kind in _NAMES:
            if len(items := screen.get(kind, ())) == 1 and not _is_filter(kind, items[0]):
                yield f"{items[0][:80]!r} is neither a name among {kind} nor a regular expression."
    fixed = next((depth for depth, name in enumerate(names) if name != "fixed"), len(names))
    if fixed:
        values = [rule.get("value", "").lower() for rule in chain[:fixed]]
        yield from _path_problems(values, root, is_parent=fixed < len(chain), may_create=top.get("create", False))


def _path_problems(values: list[str], queue: Object, *, is_parent: bool, may_create: bool) -> Iterator[str]:
    if any(value.startswith("root") for value in values[1:]):
        yield "only the outermost parent rule can give a full path."
        return
    path = ".".join(values if values[0].startswith("root") else ["root", *values])
    for name in path.split(".")[1:]:
        is_leaf = queue["name"] != "root" and not (queue.get("parent") or queue.get("queues"))
        queue = next((child for child in queue.get("queues", ()) if child.get("name") == name), {})
        if not queue:
            if is_leaf or not may_create:
                yield f"there is no queue {path[:200]}, and the rule cannot create it."
            return
    if bool(queue.get("parent") or path == "root") != is_parent:
        yield f"{path[:200]} must {'' if is_parent else 'not '}have parent: true."


def problems(document: Object) -> list[str]:
    """`document` is as `reading` gives it."""
    check = _Check()
    for name, count in Counter(partition["name"].lower() for partition in document["partitions"]).items():
        if count > 1:
            check.problems.append(f"{count} partitions are called {name[:80]}.")
    for partition in document["partitions"]:
        check.partition(partition)
    return check.problems
