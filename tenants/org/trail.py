"""Storing the rows that a write leaves behind it: audit entries, and notes to push."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import Model

_gathered: ContextVar[dict[type[Model], list[Model]] | None] = ContextVar("gathered", default=None)


def leave(row: Model) -> None:
    if (gathered := _gathered.get()) is None:
        row.save()
    else:
        gathered[type(row)].append(row)


@contextmanager
def in_bulk() -> Iterator[None]:
    """Around thousands of writes in one transaction. Inside it, delete no tenant and go on after no error."""
    gathered: dict[type[Model], list[Model]] = defaultdict(list)
    before = _gathered.set(gathered)
    try:
        yield
    finally:
        _gathered.reset(before)
    for model, rows in gathered.items():
        model._default_manager.bulk_create(rows, batch_size=1000)
