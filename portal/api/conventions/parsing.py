"""Reading a request's JSON and query string, refusing early what could not be stored or would be misread."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

from django.conf import settings
from django.http import QueryDict
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.utils.json import strict_constant

from tenants.org.errors import BadInput, TenureError

DEEPEST = 10
_TOO_DEEP = f"The body can be nested {DEEPEST} levels deep at most."
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class TooLarge(TenureError):
    status, code = 413, "too_large"


class LengthRequired(TenureError):
    status, code = 411, "length_required"


def _check(value: Any, field: str | None = None, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise BadInput(_TOO_DEEP, field=field)
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise BadInput("Text cannot hold NUL characters or lone surrogates.", field=field)
    if isinstance(value, list):
        for item in value:
            _check(item, field, depth + 1)
    if isinstance(value, dict):
        for key, item in value.items():
            _check(key, field)
            _check(item, field or key, depth + 1)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    named = dict(pairs)
    if len(named) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise BadInput(f"{name[:50]!r} is given more than once.")
    return named


class ExactJSONParser(BaseParser):
    """Numbers with a point become `Decimal`, so that a quantity is what was written and not the nearest float."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            body = json.load(stream, parse_float=Decimal, parse_constant=strict_constant, object_pairs_hook=_each_once)
        except RecursionError:
            raise BadInput(_TOO_DEEP) from None
        except ArithmeticError:
            raise BadInput("The body holds a number that is out of range.") from None
        except ValueError as error:
            raise ParseError(f"The body is not JSON: {error}") from None
        _check(body)
        return body


def _is_streamed(request: Request) -> bool:
    if request.META["SERVER_PROTOCOL"].startswith("HTTP/2"):  # where no header announces such a body
        return bool(request.META["wsgi.input"].read(1))
    return "Transfer-Encoding" in request.headers


def body_of(request: Request) -> Any:
    """No body is an empty object."""
    length = request.headers.get("Content-Length", "")
    if not length and _is_streamed(request):
        # Django would read it as empty, and an approval in part would become one in full.
        raise LengthRequired("Send the body with a Content-Length, not in chunks.")
    if length.isdecimal() and int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise TooLarge(f"A body can have {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes at most.")
    body: Any = request.data
    return {} if isinstance(body, QueryDict) else body


def query_of(request: Request) -> dict[str, str]:
    query = _each_once([(name, value) for name, values in request.query_params.lists() for value in values])
    _check(query)
    return query
