"""Who pays for a tenant at a given second. Pure: the same grants, pauses and splits always give the same answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tenants.budgets.calendar import FOREVER

WHOLE = 10_000  # shares are in hundredths of a percent


class Share(NamedTuple):
    """With neither a grant nor an account it is unfunded."""

    grant: int | None
    account: str = ""
    weight: int = WHOLE


Funding = tuple[Share, ...]
UNFUNDED: Funding = (Share(None),)


class Fund(NamedTuple):
    """A grant for running costs."""

    id: int
    starts: int
    ends: int
    made: int
    pauses: Sequence[tuple[int, int, bool]] = ()  # from, until, and whether it was a lapse

    def covers(self, at: int) -> bool:
        return self.starts <= at < self.ends

    def paused_since(self, at: int) -> int | None:
        return next((starts for starts, ends, _ in self.pauses if starts <= at < ends), None)

    def had_lapsed(self, at: int) -> bool:
        return any(is_lapse and starts <= at < ends for starts, ends, is_lapse in self.pauses)


class Plan(NamedTuple):
    starts: int
    shares: Sequence[tuple[int, int]] = ()
    fallback: str = ""


@dataclass
class Purse:
    """One tenant's funds, in the order that they pay, and its splits, oldest first."""

    funds: list[Fund] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)

    def pays_at(self, at: int) -> bool:
        """Whether the tenant has had a grant by then."""
        since = min((max(fund.starts, fund.made) for fund in self.funds), default=FOREVER)
        return at >= since or bool(self.plan_at(at).shares)

    def plan_at(self, at: int) -> Plan:
        return next((plan for plan in reversed(self.plans) if plan.starts <= at), Plan(0))

    def funding(self, at: int) -> Funding:
        plan = self.plan_at(at)
        if plan.shares:
            return self._split(plan, at)
        running = [fund for fund in self.funds if fund.covers(at) and fund.made <= at]
        if paying := next((fund for fund in running if fund.paused_since(at) is None), None):
            return (Share(paying.id),)
        if plan.fallback or not running:
            return (Share(None, plan.fallback),)
        # An overrun stays on the grant that was paying last.
        return (Share(max(running, key=lambda fund: (not fund.had_lapsed(at), fund.paused_since(at))).id),)

    def _split(self, plan: Plan, at: int) -> Funding:
        """A share that its grant cannot pay goes to the fallback, and never to another grant."""
        able = {f.id for f in self.funds if f.covers(at) and not (plan.fallback and f.paused_since(at) is not None)}
        shares = tuple(Share(grant, "", weight) for grant, weight in plan.shares if grant in able)
        rest = WHOLE - sum(share.weight for share in shares)
        return (*shares, Share(None, plan.fallback, rest)) if rest else shares

    def changes(self) -> Iterator[int]:
        """Every second at which its answers can change."""
        yield from (plan.starts for plan in self.plans)
        for fund in self.funds:
            yield from (fund.starts, fund.ends, fund.made, *(edge for pause in fund.pauses for edge in pause[:2]))


Purses = Mapping[int, Purse]


def payer(purses: Purses, lineage: Sequence[int], at: int) -> int | None:
    """The nearest of a tenant and its ancestors that has had a grant for running costs."""
    return next((pk for pk in reversed(lineage) if pk in purses and purses[pk].pays_at(at)), None)


def funding(purses: Purses, lineage: Sequence[int], at: int) -> Funding:
    paying = payer(purses, lineage, at)
    if paying is not None and (found := purses[paying].funding(at)) != UNFUNDED:
        return found
    # A grant that is entered after its start picks up what nobody paid for, and takes nothing from another.
    reach = lineage if paying is None else lineage[lineage.index(paying) :]
    late = [fund for pk in reach if pk in purses for fund in purses[pk].funds if fund.covers(at)]
    return (Share(min(late, key=lambda fund: (fund.made, fund.id)).id),) if late else UNFUNDED
