"""How a call is declared: once, for checking its input, shaping its answer and describing it in the schema."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ViewSet

from portal.api.conventions import paging, parsing
from portal.api.conventions.shapes import Answer, Input, find
from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.org.access import Actor
from tenants.org.errors import NotFound
from tenants.org.models import Token

Handler = Callable[..., Any]


class Topic(ViewSet):
    """The calls about one kind of thing."""

    # Its heading in the schema, where that is not the name of the class.
    tag = ""
    # What the path's `id` is looked up in.
    rows: Callable[[Actor], QuerySet[Any]]

    @cached_property
    def actor(self) -> Actor:
        token = cast(Token, self.request.auth)
        return Actor(token.user, token)

    @cached_property
    def row(self) -> Any:
        return find(self.rows(self.actor), pk=self.kwargs["id"])

    @cached_property
    def cluster(self) -> Cluster:
        return find(clusters(), name=self.kwargs["cluster"])

    def read(self, shape: type[serializers.Serializer], data: Any) -> dict[str, Any]:
        given = shape(data=data, context={"actor": self.actor})
        given.is_valid(raise_exception=True)
        return given.validated_data

    def show(self, answer: type[Answer], row: object, status: int = 200) -> Response:
        return Response(answer.of([row], self.actor)[0], status)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Each call has one format, so there is nothing to refuse a client over.
        return super().perform_content_negotiation(request, force=True)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return super().default_response_headers | {"Cache-Control": "no-store"}


class NoSuchCall(APIView):
    """So that a wrong path is answered in JSON too."""

    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise NotFound("There is no such call. Paths end with a slash, and /api/v1/docs/ lists them.")


def call(
    gives: type[Answer] | None = None,
    *,
    body: type[serializers.Serializer] = Input,
    query: type[Input] = Input,
    status: int = 200,
    described_as: Any = None,
) -> Callable[[Handler], Handler]:
    """The handler gets the body's and the query's fields as arguments, and returns the row to show or a response."""

    def declare(handler: Handler) -> Handler:
        @extend_schema(
            request=None if body is Input else body,
            parameters=[] if query is Input else [query],
            responses={status: described_as or gives},
        )
        @wraps(handler)
        def answer(topic: Topic, request: Request, **path: object) -> HttpResponseBase:
            options = topic.read(query, parsing.query_of(request))
            result = handler(topic, **options, **topic.read(body, parsing.body_of(request)))
            if isinstance(result, HttpResponseBase):
                return result
            return topic.show(gives, result, status) if gives else Response(status=status)

        return answer

    return declare


def listing(gives: type[Answer], filters: type[paging.Filters], order: str = "pk") -> Callable[[Handler], Handler]:
    """The handler returns all that the caller may see. Each filter's `source` is its lookup in those rows."""

    def declare(handler: Handler) -> Handler:
        @call(query=filters, described_as=paging.list_of(gives))
        @wraps(handler)
        def answer(topic: Topic, **chosen: Any) -> Response:
            rows, following = paging.page(handler(topic), topic.request, order, **chosen)
            return Response({"results": gives.of(rows, topic.actor), "next": following})

        return answer

    return declare


def short_listing(gives: type[Answer], query: type[Input] = Input) -> Callable[[Handler], Handler]:
    """For a list that is bounded by its nature, and so comes whole."""

    def declare(handler: Handler) -> Handler:
        @call(query=query, described_as=paging.list_of(gives))
        @wraps(handler)
        def answer(topic: Topic, **chosen: Any) -> Response:
            return Response({"results": gives.of(handler(topic, **chosen), topic.actor), "next": None})

        return answer

    return declare
