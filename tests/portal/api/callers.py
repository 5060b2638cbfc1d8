"""Calling the API as one of the cast, through Django's whole request stack."""

import json
from contextlib import contextmanager

from django.db import transaction
from django.test import Client

from tenants.org.access import SYSTEM
from tenants.org.actions.tokens import create_token


class Caller:
    def __init__(self, secret=None):
        self.client = Client(headers={"Authorization": f"Bearer {secret}"} if secret else {})

    def send(self, method, path, body=None, **more):
        """A body that is text or bytes goes as it is."""
        data = b"" if body is None else body if isinstance(body, str | bytes) else json.dumps(body)
        address = path if path.startswith("http") else f"/api/v1/{path}"
        return self.client.generic(method, address, data, **{"content_type": "application/json"} | more)

    def expect(self, status, method, path, body=None):
        response = self.send(method, path, body)
        assert response.status_code == status, response.content
        return response.json() if response.content else None

    def get(self, path):
        return self.expect(200, "GET", path)

    def each(self, field, path):
        return [row[field] for row in self.get(path)["results"]]

    def create(self, path, **body):
        return self.expect(201, "POST", path, body)

    def post(self, path, **body):
        return self.expect(200, "POST", path, body or None)

    def patch(self, path, **body):
        return self.expect(200, "PATCH", path, body)

    def delete(self, path):
        return self.expect(204, "DELETE", path)

    def refused(self, status, method, path, body=None):
        [error] = self.expect(status, method, path, body)["errors"]
        return error


def secret_of(user, **scope):
    return create_token(actor=SYSTEM, user=user, name="for tests", **scope)[1]


def calling(user, **scope):
    return Caller(secret_of(user, **scope))


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def operations():
    """(method, path, its description in the schema) for every call."""
    for path, methods in Caller().get("schema/")["paths"].items():
        for method, described in methods.items():
            yield method.upper(), path.removeprefix("/api/v1/"), described
