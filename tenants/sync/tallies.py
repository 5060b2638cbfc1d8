"""Counting answers in memory, and adding the counts up in Redis across processes. Admission imports this."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any, NamedTuple

ADMISSION, WEB = "tenure:tally:admission", "tenure:tally:web"
SERVERS = "tenure:admission-servers"  # a `Server` for each process, scored by when it last reported
REPORT_SECONDS = 5
BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_SUM = len(BOUNDS) + 1

# How many took up to each bound, how many took longer, and the seconds that all of them took.
Row = list[float]
Rows = dict[tuple[str, str], Row]


class Server(NamedTuple):
    host: str
    pid: int
    signer: str  # of the certificate that it serves
    expires: float


def _no_rows() -> Rows:
    return defaultdict(lambda: [0.0] * (_SUM + 1))


class Tally:
    """For one thread at a time."""

    def __init__(self, key: str) -> None:
        self.key, self._rows = key, _no_rows()

    def add(self, kind: str, outcome: str, seconds: float) -> None:
        row = self._rows[kind, outcome]
        row[bisect_left(BOUNDS, seconds)] += 1
        row[_SUM] += seconds

    def empty_into(self, pipeline: Any) -> None:
        rows, self._rows = self._rows, _no_rows()
        for (kind, outcome), row in rows.items():
            for place, amount in enumerate(row):
                if amount:
                    pipeline.hincrbyfloat(self.key, f"{kind} {outcome} {place}", amount)


def totals(redis: Any, key: str) -> Rows:
    rows = _no_rows()
    for field, amount in redis.hgetall(key).items():
        kind, outcome, place = field.decode().split()
        rows[kind, outcome][int(place)] = float(amount)
    return rows
