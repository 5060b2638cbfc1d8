"""Where dates fall across the width of a timeline, in percent."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.template.defaultfilters import date
from django.utils import timezone

from tenants.nodes.models import Lease

AHEAD = timedelta(weeks=6)
THINNEST = 0.8
TICKS = (10, 30, 50, 70, 90)


@dataclass
class Timeline:
    start: datetime
    end: datetime
    now: datetime

    @classmethod
    def ahead(cls, now: datetime) -> "Timeline":
        return cls(now, now + AHEAD, now)

    @classmethod
    def around(cls, leases: Collection[Lease], now: datetime) -> "Timeline":
        """Wide enough for them all, and for the present."""
        moments = [now, *(lease.starts_at for lease in leases), *(lease.ends_at for lease in leases)]
        margin = max((max(moments) - min(moments)) / 25, timedelta(minutes=5))
        return cls(min(moments) - margin, max(moments) + margin, now)

    def at(self, moment: datetime) -> float:
        return round(min(100, max(0, 100 * (moment - self.start) / (self.end - self.start))), 2)

    def span(self, start: datetime, end: datetime) -> tuple[float, float]:
        """Its left edge and its width. However short, it can be seen."""
        return self.at(start), round(max(THINNEST, self.at(end) - self.at(start)), 2)

    @property
    def ticks(self) -> list[tuple[int, str]]:
        length = self.end - self.start
        form = "D H:i" if length < timedelta(days=5) else "j M" if length < timedelta(days=300) else "M Y"
        return [(x, date(timezone.localtime(self.start + length * x / 100), form)) for x in TICKS]
