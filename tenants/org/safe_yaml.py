"""Reads YAML that people send, within bounds on its size, its depth and what its aliases expand to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import yaml

from tenants.org.errors import BadInput

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 64
# What all the aliases of a document may stand for, counted in values and in characters.
MAX_ALIASED_VALUES = 200_000
MAX_ALIASED_CHARACTERS = 8 * 2**20
MAX_VALUES = 1_500_000


def load(text: bytes | str, *, max_bytes: int = MAX_BYTES) -> Any:
    """The one document in `text`, as plain dicts, lists and scalars. None if there is none."""
    node = compose(text, max_bytes=max_bytes)
    with _explained():
        return None if node is None else _Constructor().construct_document(node)


def load_all(text: bytes | str, *, max_bytes: int = MAX_BYTES) -> list[Any]:
    """Every document in `text`, such as the objects that `kubectl` prints."""
    with _explained():
        return [_Constructor().construct_document(node) for node in compose_all(text, max_bytes=max_bytes)]


def compose_all(text: bytes | str, *, max_bytes: int = MAX_BYTES) -> list[yaml.Node]:
    with _explained():
        _check(text, max_bytes)
        return list(yaml.compose_all(text, yaml.CSafeLoader))


def compose(text: bytes | str, *, max_bytes: int = MAX_BYTES) -> yaml.Node | None:
    """The document as nodes, which know their lines and hold each scalar as it was written."""
    with _explained():
        _check(text, max_bytes)
        return yaml.compose(text, yaml.CSafeLoader)


def refusal(where: Any, problem: str) -> BadInput:
    """`where` is a node or an event."""
    return BadInput(f"Line {where.start_mark.line + 1}: {problem}")


class _Constructor(yaml.constructor.SafeConstructor):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML reads 1:1:1… as a number in base 60, in time that grows with the square of its length.
        if node.tag.endswith((":int", ":float")) and len(node.value) > 100:
            raise refusal(node, "this number is too long.")
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError) as error:
            raise refusal(node, f"this is not a valid {node.tag.rpartition(':')[2]}.") from error


@dataclass(slots=True)
class _Extent:
    """How much a value holds once its aliases are expanded."""

    anchor: str | None
    values: int = 1
    characters: int = 0
    depth: int = 0
    is_mapping: bool = False
    members: int = 0
    keys: set[str] = field(default_factory=set)


def _check(text: bytes | str, max_bytes: int) -> None:
    """Goes through the parser's events, so that it can stop before anything large or deep is built."""
    if len(text) > max_bytes:
        raise BadInput(f"The file is larger than {max_bytes / 2**20:g} MiB, which is the limit.")
    anchors: dict[str, _Extent] = {}
    aliased = _Extent(None, values=0)
    path = [_Extent(None)]
    for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
        parent = path[-1]
        if count > MAX_VALUES:
            raise refusal(event, f"the file holds more than {MAX_VALUES:,} values, which is the limit.")
        if isinstance(event, yaml.ScalarEvent):
            if parent.is_mapping and parent.members % 2 == 0:
                if event.value in parent.keys:
                    raise refusal(event, f"“{event.value[:80]}” is given twice.")
                parent.keys.add(event.value)
            done = _Extent(event.anchor, characters=len(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            path.append(_Extent(event.anchor, depth=1, is_mapping=isinstance(event, yaml.MappingStartEvent)))
            _check_depth(event, len(path) - 1)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            done, parent = path.pop(), path[-1]
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise refusal(event, f"the alias *{event.anchor} names nothing that is complete above it.")
            done = anchors[event.anchor]
            aliased.values += done.values
            aliased.characters += done.characters
            if aliased.values > MAX_ALIASED_VALUES or aliased.characters > MAX_ALIASED_CHARACTERS:
                raise refusal(event, "the aliases expand to too much. Write the values out instead.")
            _check_depth(event, len(path) - 1 + done.depth)
        else:
            continue
        if done.anchor:
            anchors[done.anchor] = done
        parent.members += 1
        parent.values += done.values
        parent.characters += done.characters
        parent.depth = max(parent.depth, done.depth + 1)


def _check_depth(event: yaml.Event, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise refusal(event, f"this is nested more than {MAX_DEPTH} levels deep, which is the limit.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        raise BadInput(f"Line {line}: this is not valid YAML: {problem}.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        problem = getattr(error, "reason", "it cannot be read")
        raise BadInput(f"This is not YAML text in UTF-8 or UTF-16: {problem}.") from error
