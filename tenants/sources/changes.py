"""How a source says what it did, and how it finds out what it would do."""

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction


class Verb(enum.StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"
    HOLD = "hold"
    KEEP = "keep"


VERBS = [verb.value for verb in Verb]
_SIGNS = {Verb.ADD: "+", Verb.CHANGE: "~", Verb.REMOVE: "-", Verb.HOLD: "!", Verb.KEEP: "="}


class Change(NamedTuple):
    action: Verb
    kind: str  # tenant, namespace, role, quota, ...
    place: str  # the tenant, or the path in GitLab
    detail: str = ""

    def __str__(self) -> str:
        return f"{_SIGNS[self.action]} {self.kind} {self.place}" + (f": {self.detail}" if self.detail else "")


@contextmanager
def all_or_nothing(*, dry_run: bool) -> Iterator[None]:
    """A preview is the real thing, rolled back, so the two cannot disagree about a rule."""
    with transaction.atomic():
        yield
        if dry_run:
            transaction.set_rollback(True)
