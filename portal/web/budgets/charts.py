"""A grant's burn against a straight line, and a month's cost by day."""

from collections.abc import Sequence
from datetime import date

import pygal
from django.utils.safestring import SafeString

from portal.web.charts import bare_svg
from tenants.budgets.burn import Forecast, Point
from tenants.budgets.models import Grant
from tenants.budgets.statements import Cost

MOST_POINTS = 40  # drawing costs by the point
_BARE = {"css": [], "js": [], "show_legend": False, "show_dots": False, "truncate_label": -1, "margin": 6}


def _figure(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def burn(grant: Grant, points: Sequence[Point], forecast: Forecast) -> SafeString:
    first, last = min(grant.starts_on, points[0].day).toordinal(), max(grant.ends_on, points[-1].day).toordinal() + 1
    shown = [*points[: -1 : len(points) // MOST_POINTS + 1], points[-1]]
    spent = [(points[0].day.toordinal(), 0.0), *((point.day.toordinal() + 1, float(point.spent)) for point in shown)]
    chart = pygal.XY(width=520, height=250, margin_left=16, margin_right=34, max_scale=5, xrange=(first, last), **_BARE)
    chart.value_formatter = _figure
    marks = sorted({first + (last - 1 - first) * step // 3 for step in range(4)})
    chart.x_labels = [{"value": mark, "label": f"{date.fromordinal(mark):%d %b %y}".lstrip("0")} for mark in marks]
    chart.add("Spent", spent, fill=True)
    chart.add("Even", [(grant.starts_on.toordinal(), 0), (grant.ends_on.toordinal() + 1, float(grant.budget))])
    if forecast.per_day:
        today, so_far = spent[-1]
        days = min(last - today, float(grant.available / forecast.per_day))
        chart.add("At this pace", [(today, so_far), (today + days, so_far + days * float(forecast.per_day))])
    return bare_svg(chart)


def by_day(costs: Sequence[Cost]) -> SafeString:
    days = [cost for cost in costs if cost.key]
    chart = pygal.Bar(width=860, height=220, max_scale=5, **_BARE)
    chart.value_formatter = _figure
    chart.x_labels = [str(number) if number % 2 else "" for number in range(1, len(days) + 1)]
    chart.add("Cost", [float(cost.amount or 0) for cost in days])
    return bare_svg(chart)
