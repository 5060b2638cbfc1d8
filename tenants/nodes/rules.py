"""Who may use a node at a given moment, and when that changes. No I/O: state comes from dates and the clock."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

# How long pods get to leave by themselves at a handover, at most.
LONGEST_DRAIN = timedelta(minutes=5)


class Terms(NamedTuple):
    """The dates of an approved lease."""

    id: int
    borrower: int
    starts_at: datetime
    ends_at: datetime
    notice_seconds: int
    cut_short_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def drain(self) -> timedelta:
        """Never more than half the notice, so that most of a notice is time to work in."""
        return min(timedelta(seconds=self.notice_seconds / 2), LONGEST_DRAIN)

    @property
    def closes_at(self) -> datetime:
        """When the borrower's placements stop."""
        return self.cut_short_at or self.ends_at - min(self.drain, (self.ends_at - self.starts_at) / 4)

    def state(self, now: datetime) -> str:
        if self.ended_at:
            return "ended"
        if now >= self.closes_at:
            return "returning"
        if self.started_at:
            return "active"
        return "starting" if now >= self.starts_at else "approved"


class Phase(NamedTuple):
    holder: int | None  # whose quota it counts for; None in the shared pool
    heir: int | None  # whose pods may stay: the holder, or during a handover the next one
    lent: bool = False  # open to guests
    lease: Terms | None = None  # the one that is being started or ended
    evict_from: datetime | None = None
    deadline: datetime | None = None
    until: datetime | None = None  # when the clock next changes this

    @property
    def open_to(self) -> int | None:
        """Whose subtree may place pods there now."""
        return None if self.lease else self.holder


def phase(owner: int | None, lend_when_idle: bool, leases: Iterable[Terms], now: datetime) -> Phase:
    """`leases` are the node's live ones. They are served in order, so one starts only when the last is seen to end."""
    lease = min(leases, key=lambda terms: terms.starts_at, default=None)
    if lease is None or lease.state(now) == "approved":
        return Phase(owner, owner, bool(owner and lend_when_idle), until=lease.starts_at if lease else None)
    holder = lease.borrower if lease.started_at else owner
    if lease.state(now) == "active":
        return Phase(holder, holder, until=lease.closes_at)
    if lease.state(now) == "starting":
        deadline = lease.starts_at + min(timedelta(seconds=lease.notice_seconds), LONGEST_DRAIN)
        return Phase(holder, lease.borrower, False, lease, lease.starts_at, deadline, lease.closes_at)
    return Phase(holder, owner, False, lease, max(lease.closes_at, lease.ends_at - lease.drain), lease.ends_at)


class Home(NamedTuple):
    """A tenant's namespace."""

    lineage: tuple[int, ...]
    observed: bool = False


def may_stay(now_in: Phase, home: Home, is_guest: bool, is_stayer: bool) -> bool:
    """Whether a tenant's pod may be on the node. Those from before its owner may, until the first lease.

    Nothing is enforced in an observed namespace, so only a handover, which people agreed to, moves its pods.
    """
    if home.observed and now_in.lease is None:
        return True
    if now_in.heir is None:
        return not is_guest
    if is_guest:
        return now_in.lent
    return now_in.heir in home.lineage or (is_stayer and now_in.lease is None)


def next_free(taken: Iterable[tuple[datetime, datetime]], start: datetime, length: timedelta) -> datetime:
    """The first moment from `start` at which a half-open interval of this length overlaps none that are taken."""
    for begins, ends in sorted(taken):
        if begins < start + length and start < ends:
            start = ends
    return start
