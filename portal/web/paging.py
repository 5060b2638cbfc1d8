"""Lists, a page at a time. Nothing is counted, so a page costs the same however long the list is."""

from dataclasses import dataclass
from typing import Generic

from django.db.models import QuerySet
from django.http import HttpRequest

from portal.web.lookups import Row, number_in

PAGE_SIZE = 25


@dataclass
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    has_next: bool


def page_of(request: HttpRequest, rows: QuerySet[Row]) -> Page[Row]:
    number = number_in(request, "page") or 1
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    return Page(found[:PAGE_SIZE], number, len(found) > PAGE_SIZE)
