"""Charts, drawn by pygal as bare SVG and coloured by the stylesheet."""

from bisect import bisect_right
from datetime import datetime, timedelta

import pygal
from django.template.defaultfilters import date
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe
from pygal.etree import etree

from tenants.quota.quantities import readable
from tenants.quota.resources import Unit, unit_of

Steps = list[tuple[datetime, int]]
SLICES = 120


def peaks(steps: Steps, start: datetime, end: datetime) -> list[int]:
    """The highest figure in each slice of time, so that a short burst shows in a long range."""
    times = [at for at, _ in steps]
    edges = [bisect_right(times, start + (end - start) * slice / SLICES) for slice in range(SLICES + 1)]
    return [
        max((figure for _, figure in steps[max(0, edges[slice] - 1) : edges[slice + 1]]), default=0)
        for slice in range(SLICES)
    ]


def _ticks(key: str, top: int) -> list[int]:
    """Round figures from zero to at least `top`, in four steps or fewer."""
    in_bytes = unit_of(key) is Unit.BYTES
    sizes = (2**n for n in range(20, 64)) if in_bytes else (m * 10**n for n in range(20) for m in (1, 2, 5))
    step = next(size for size in sizes if size * 4 >= top)
    return list(range(0, top + step, step))


def use_over_time(key: str, steps: Steps, limit: int | None, start: datetime, end: datetime) -> SafeString:
    figures = peaks(steps, start, end)
    points = [
        point
        for slice, figure in enumerate(figures)
        if slice == 0 or figure != figures[slice - 1]
        for point in ((slice, figures[max(0, slice - 1)]), (slice, figure))
    ]
    ticks = _ticks(key, max(*figures, limit or 0, 1))
    chart = pygal.XY(
        width=520, height=230, margin=6, margin_right=18, range=(0, ticks[-1]), xrange=(0, SLICES), css=[], js=[]
    )
    chart.show_legend = chart.show_dots = False
    chart.truncate_label = -1
    form = "H:i" if end - start <= timedelta(days=1) else "j M"
    chart.x_labels = [
        {"value": slice, "label": date(timezone.localtime(start + (end - start) * slice / SLICES), form)}
        for slice in range(0, SLICES + 1, SLICES // 4)
    ]
    chart.y_labels = [{"value": tick, "label": readable(key, tick)} for tick in ticks]
    chart.add("Used", [*points, (SLICES, figures[-1])], fill=True)
    if limit is not None:
        chart.add("Limit", [(0, limit), (SLICES, limit)])
    return bare_svg(chart)


def bare_svg(chart: pygal.Graph) -> SafeString:
    """Hidden from screen readers, so give it a caption that says the same."""
    svg = chart.render_tree()
    # What pygal puts here is inline script and style, which the content security policy forbids.
    for part in [part for part in svg if part.tag in ("defs", "title") or not isinstance(part.tag, str)]:
        svg.remove(part)
    for part in svg.iter():
        part.attrib.pop("style", None)
    svg.set("aria-hidden", "true")
    return mark_safe(etree.tostring(svg, encoding="unicode"))
