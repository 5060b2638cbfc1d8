"""Taking and printing figures."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, title=title, box=box.MARKDOWN, title_justify="left")
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=140, markup=False).print(table)


def timed(act: Callable[[], object]) -> float:
    started = time.perf_counter()
    act()
    return time.perf_counter() - started


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Round by round, since rounds differ far more than the rivals within one do."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def percentile(values: Sequence[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]
