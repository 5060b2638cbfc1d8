"""Lists in pages, by cursor: rows that come or go meanwhile make none repeat or go missing."""

from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from drf_spectacular.utils import inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request

from portal.api.conventions.shapes import Answer, Input
from tenants.org.errors import BadInput

USUAL_SIZE, LARGEST_SIZE = 100, 500


class PageSize(serializers.IntegerField):
    def __init__(self, usual: int) -> None:
        super().__init__(min_value=1, default=usual, help_text=f"Cut to {LARGEST_SIZE}.")


class Filters(Input):
    page_size = PageSize(USUAL_SIZE)
    cursor = serializers.CharField(required=False, max_length=200, help_text="As it comes in `next`.")


def page(
    rows: QuerySet[Any], request: Request, order: str, page_size: int, cursor: str = "", **filters: Any
) -> tuple[list[Any], str | None]:
    """One page of the rows that match, and the address of the next. A filter is a `Q`, or a value under its lookup."""
    for lookup, value in filters.items():
        rows = rows.filter(value if isinstance(value, Q) else Q((lookup, value)))
    pages = CursorPagination()
    pages.ordering, pages.page_size = order, min(page_size, LARGEST_SIZE)
    try:
        return pages.paginate_queryset(rows, request) or [], pages.get_next_link()
    except (exceptions.NotFound, ValidationError, ValueError, OverflowError):
        raise BadInput("This is not a cursor of this list. Follow `next` as it is given.", field="cursor") from None


@cache
def list_of(answer: type[Answer]) -> serializers.Serializer:
    fields = {"results": answer(many=True), "next": serializers.URLField(allow_null=True)}
    return inline_serializer(answer.__name__.removesuffix("Answer") + "List", fields)
