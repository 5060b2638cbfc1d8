"""Limits on the size and rate of requests, applied before the body, the session or the database is touched."""

import hashlib
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from portal.operations.stores import optional_redis

# Counts a request against each key in turn, for a minute from that key's first. Gives the place of the first that is
# over its limit, and the seconds that it has left. The address comes first, which bounds the keys that it can make.
_COUNT = """
for place, key in ipairs(KEYS) do
  local count = redis.call('INCR', key)
  if count == 1 then redis.call('EXPIRE', key, 60) end
  if count > tonumber(ARGV[place]) then return {place, redis.call('TTL', key)} end
end
"""


def _address(request: HttpRequest) -> str:
    """Each proxy adds the address that it was called from. Whatever is further left, the client may have written."""
    hops = [*filter(None, request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")), request.META["REMOTE_ADDR"]]
    return hops[max(0, len(hops) - 1 - settings.ALLAUTH_TRUSTED_PROXY_COUNT)].strip()


def _allowances(request: HttpRequest, is_api: bool) -> list[tuple[str, str, int]]:
    """For each: whose it is, in words and as an identity, and how many requests a minute."""
    address = _address(request)
    credential = request.META.get("HTTP_AUTHORIZATION") if is_api else request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    own = (
        ("one token" if is_api else "one session", credential.split(" ")[-1], settings.TENURE_RATE_PER_CALLER)
        if credential
        else ("one address that is not signed in", address, settings.TENURE_RATE_ANONYMOUS)
    )
    return [each for each in (("one address", address, settings.TENURE_RATE_PER_ADDRESS), own) if each[2] > 0]


def _key(whose: str, identity: str) -> str:
    return "tenure:rate:" + hashlib.sha256(f"{whose}\n{identity}".encode(errors="replace")).hexdigest()[:32]


def _refusal(is_api: bool, status: int, code: str, message: str) -> HttpResponse:
    if is_api:
        errors = [{"code": code, "detail": message, "attr": None}]
        return JsonResponse({"type": "client_error", "errors": errors}, status=status)
    heading = "Too many requests" if status == 429 else "That is too large"
    page = render_to_string("error.html", {"status": status, "heading": heading, "message": message})
    return HttpResponse(page, status=status)


class Limits:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._next, self._redis = get_response, optional_redis()
        self._count = self._redis.client.register_script(_COUNT)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        is_api = request.path.startswith("/api/")
        return self._too_large(request, is_api) or self._too_many(request, is_api) or self._next(request)

    def _too_large(self, request: HttpRequest, is_api: bool) -> HttpResponse | None:
        """Django reads no further than the stated length, so that is the one to check."""
        length, largest = str(request.META.get("CONTENT_LENGTH", "")), settings.TENURE_LARGEST_REQUEST
        if length.isdecimal() and float(length) > largest:
            return _refusal(is_api, 413, "too_large", f"A request can have {largest // 2**20} MiB at most.")
        return None

    def _too_many(self, request: HttpRequest, is_api: bool) -> HttpResponse | None:
        """With Redis away, nobody is limited."""
        allowances, over = _allowances(request, is_api), None
        if allowances and not self._redis.is_resting:
            with self._redis.trying():
                over = self._count([_key(*each[:2]) for each in allowances], [each[2] for each in allowances])
        if not over:
            return None
        (whose, _, limit), seconds = allowances[over[0] - 1], max(1, over[1])
        message = f"The limit for {whose} is {limit:,} requests a minute. Try again in {seconds} s."
        response = _refusal(is_api, 429, "throttled", message)
        response["Retry-After"] = seconds
        return response
