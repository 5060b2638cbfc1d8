"""Fixtures for tests that run in this process, on a real database and a real Redis, with no cluster."""

import pytest
from hypothesis import HealthCheck, settings

from portal.operations.memory import settle_after
from tenants.org.store import redis
from tests.cast import Campus

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_redis():
    redis().flushall()


@pytest.fixture
def campus(db):
    return Campus()


def pytest_collection_modifyitems(items):
    """The modules that mostly wait go first, and the in-process tests fill the time that is left."""
    waiting = ("test_reservations", "test_recovery", "test_faults")
    items.sort(key=lambda item: (item.path.stem not in waiting, item.path.parent.name != "cluster"))


def pytest_collection_finish():
    settle_after("portal.urls")
