"""Fixtures for tests that run in this process, on a real database and a real Redis, with no cluster."""

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect

from portal.local.site import PATIENCE
from portal.operations.memory import settle_after
from tenants.org.store import redis
from tests.cast import Campus

WAITING = ("test_reservations", "test_recovery", "test_faults", "test_operations")
LONG = ("tests/cluster/", "tests/deploy/", "test_in_browser")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
settings.load_profile("seeded")
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(autouse=True)
def empty_redis():
    redis().flushall()


@pytest.fixture
def campus(db):
    return Campus()


@pytest.hookimpl(wrapper=True)  # xdist must find the groups, and pytest-django must not undo the order
def pytest_collection_modifyitems(items):
    """One process takes the modules that mostly wait, so that two cores have only two busy ones to serve.

    The others start with the long modules, and short ones fill the time that is left.
    """
    for item in items:
        item.add_marker(pytest.mark.xdist_group("waiting" if item.path.stem in WAITING else item.module.__name__))
    yield
    items.sort(key=lambda item: (item.path.stem not in WAITING, not any(part in item.nodeid for part in LONG)))


def pytest_collection_finish():
    settle_after("portal.urls")
