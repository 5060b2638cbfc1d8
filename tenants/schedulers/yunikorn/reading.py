"""Reads a queues.yaml as YuniKorn does: fields by their exact names, and text as it was written."""

import difflib
import math
import re
from typing import Any

import yaml

from tenants.clusters.labels import Object
from tenants.org import safe_yaml
from tenants.org.errors import BadInput
from tenants.org.safe_yaml import refusal

# A field is a type, a list of one shape, a mapping with free keys (`{str: …}`), or the name of another shape.
_WORDS = {str: str}
_SHAPES: dict[str, dict[str, Any]] = {
    "document": {"partitions": ["partition"], "checksum": str},
    "partition": {
        "name": str,
        "queues": ["queue"],
        "placementrules": ["placement rule"],
        "limits": ["limit"],
        "preemption": "preemption",
        "nodesortpolicy": "nodesortpolicy",
        "usergroupresolver": "usergroupresolver",
    },
    "preemption": {"enabled": bool, "quotapreemptionenabled": bool},
    "nodesortpolicy": {"type": str, "resourceweights": {str: float}},
    "usergroupresolver": {"type": str},
    "queue": {
        "name": str,
        "parent": bool,
        "resources": "resources",
        "maxapplications": int,
        "properties": _WORDS,
        "adminacl": str,
        "submitacl": str,
        "childtemplate": "childtemplate",
        "queues": ["queue"],
        "limits": ["limit"],
    },
    "resources": {"guaranteed": _WORDS, "max": _WORDS},
    "childtemplate": {"maxapplications": int, "properties": _WORDS, "resources": "resources"},
    "placement rule": {"name": str, "create": bool, "value": str, "filter": "filter", "parent": "placement rule"},
    "filter": {"type": str, "users": [str], "groups": [str]},
    "limit": {"limit": str, "users": [str], "groups": [str], "maxresources": _WORDS, "maxapplications": int},
}
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
_FORMS = {int: r"[0-9]{1,19}", float: r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"}


def members(node: yaml.Node, what: str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's keys and values by name, with `<<` merged in and empty values left out."""
    if not isinstance(node, yaml.MappingNode) or not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
        raise refusal(node, f"{what} must be a mapping of names to values.")
    try:
        yaml.constructor.SafeConstructor().flatten_mapping(node)
    except yaml.YAMLError:
        raise refusal(node, "only mappings can be merged with <<.") from None
    found = {key.value: (key, value) for key, value in node.value}
    return {name: pair for name, pair in found.items() if not pair[1].tag.endswith(":null")}


def _scalar(node: yaml.Node, kind: type, what: str) -> Any:
    if not isinstance(node, yaml.ScalarNode):
        raise refusal(node, f"{what} must be a single value.")
    if kind is bool:
        if node.value.lower() not in _TRUTHS:
            raise refusal(node, f"{what} must be true or false.")
        return _TRUTHS[node.value.lower()]
    if kind in _FORMS and not (re.fullmatch(_FORMS[kind], node.value) and math.isfinite(float(node.value))):
        raise refusal(node, f"{what} must be a {'whole ' if kind is int else ''}number.")
    return kind(node.value)


def _value(node: yaml.Node, shape: Any, what: str) -> Any:
    if isinstance(shape, type):
        return _scalar(node, shape, what)
    if isinstance(shape, list):
        if not isinstance(node, yaml.SequenceNode):
            raise refusal(node, f"{what} must be a list.")
        return [_value(item, shape[0], f"each of {what}") for item in node.value]
    if isinstance(shape, dict):
        return {name: _value(value, shape[str], name[:80]) for name, (_, value) in members(node, what).items()}
    fields, found = _SHAPES[shape], {}
    for name, (key, value) in members(node, what).items():
        if name not in fields:
            close = difflib.get_close_matches(name[:80].lower(), fields, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(fields)}."
            raise refusal(key, f"YuniKorn's {shape} has no field “{name[:80]}”. {hint}")
        found[name] = _value(value, fields[name], name)
    return found


def document(node: yaml.Node | None) -> Object:
    """With the partition names and the root queues that YuniKorn fills in. Raises BadInput."""
    partitions = [] if node is None else _value(node, "document", "the document").get("partitions")
    if not partitions:
        raise BadInput("This holds no partitions, so it is not a YuniKorn queues.yaml.")
    for partition in partitions:
        if partition.setdefault("name", "").lower() in ("", "default"):
            partition["name"] = "default"
        if "queues" not in partition:
            raise BadInput(f"The partition {partition['name'][:80]} has no queues.")
        if [queue.get("name", "").lower() for queue in partition["queues"]] != ["root"]:
            partition["queues"] = [{"name": "root", "parent": True, "queues": partition["queues"]}]
    return {"partitions": partitions}


def read(text: bytes | str, max_bytes: int = safe_yaml.MAX_BYTES) -> Object:
    return document(safe_yaml.compose(text, max_bytes=max_bytes))
