"""Asking GitLab: on the configured host only, within its rate limits, and with one kind of failure."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gitlab
import requests

from tenants.org.errors import Unavailable
from tenants.quota.ledger.connection import redis

Row = dict[str, Any]

TIMEOUT_SECONDS = 20
RETRIES = 3
LONGEST_WAIT_SECONDS = 120
MOST_ROWS = 500_000
WINDOW_SECONDS = 15


class GitLabFailed(Unavailable):
    """GitLab gave no answer that can be trusted to be whole."""

    def __init__(self, message: str, http_status: int | None = None, retry_after: int = 0) -> None:
        super().__init__(message)
        self.http_status, self.retry_after = http_status, retry_after


class _Session(requests.Session):
    """Every request passes here, redirects and `Link` headers too, so the token goes to no other host."""

    def __init__(self, url: str, longest_wait: int) -> None:
        super().__init__()
        self.prefix, self.longest_wait = f"{url}/api/v4/", longest_wait

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if not (request.url or "").startswith(self.prefix):
            elsewhere = (request.url or "").partition("?")[0][:200]
            raise GitLabFailed(f"GitLab pointed to {elsewhere}, which is not under {self.prefix}. It was not followed.")
        response = super().send(request, **options)
        if response.status_code == 429 and (wait := int(response.headers.get("Retry-After", 1))) > self.longest_wait:
            raise GitLabFailed(f"GitLab answered 429: it asks for a pause of {wait} s.", 429, wait)
        return response


class GitLab:
    def __init__(self, url: str, token: str, *, rate_limit: int = 0, patient: bool = False) -> None:
        """A patient client waits its turn and retries. One that serves a hook or a person fails at once instead."""
        self.url, self.rate_limit, self.patient = url, rate_limit, patient
        session = _Session(url, LONGEST_WAIT_SECONDS if patient else 0)
        self._api = gitlab.Gitlab(
            url, private_token=token, session=session, timeout=TIMEOUT_SECONDS, retry_transient_errors=patient
        )
        self._retries = RETRIES if patient else 0

    def close(self) -> None:
        self._api.session.close()

    def one(self, path: str, **query: object) -> Row | None:
        """None if GitLab has no such thing, or hides it from the token."""
        try:
            return self._get(path, query, path, limited="/members/" not in path or "/all/" in path)[0]
        except GitLabFailed as error:
            if error.http_status == 404:
                return None
            raise

    def each(self, path: str, **query: object) -> Iterator[Row]:
        """Every row of every page."""
        address: str | None = path
        query, count, seen = query | {"per_page": 100}, 0, set()
        while address:
            seen.add(address)
            rows, address = self._get(address, query, path, limited=path.endswith(("/members/all", "/projects")))
            if not isinstance(rows, list) or address in seen or (count := count + len(rows)) > MOST_ROWS:
                raise GitLabFailed(f"GitLab's answer to {path} is not a list that ends.")
            yield from rows
            query = {}

    def _get(self, address: str, query: dict[str, object], path: str, *, limited: bool) -> tuple[Any, str | None]:
        if limited:
            self._take_turn()
        with _explained(path):
            response = self._api.http_request("get", address, query_data=query, max_retries=self._retries)
            return response.json(), response.links.get("next", {}).get("url")

    def _take_turn(self) -> None:
        """GitLab counts per user, so the count is shared by all workers. A full sync leaves a part over for hooks."""
        while self.rate_limit:
            window, passed = divmod(time.time(), WINDOW_SECONDS)
            key = f"tenure:gitlab:calls:{self.url}:{window}"
            count, _ = redis().pipeline().incr(key).expire(key, 2 * WINDOW_SECONDS).execute()
            # Any minute touches five windows, and a sixth share is the part left over.
            if not self.patient or count <= max(1, self.rate_limit // 6):
                return
            time.sleep(WINDOW_SECONDS - passed)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except gitlab.GitlabError as error:
        hint = " The token may have expired, or lack the scope read_api." if error.response_code in (401, 403) else ""
        raise GitLabFailed(f"GitLab answered {error.response_code} to {path}.{hint}", error.response_code) from error
    except ValueError as error:
        raise GitLabFailed(f"GitLab's answer to {path} could not be read.") from error
    except requests.RequestException as error:
        raise GitLabFailed(f"GitLab did not answer {path}: {str(error)[:300]}") from error
