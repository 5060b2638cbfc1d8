import pytest
import time_machine

from tests.tenants.budgets.books import Books, berlin


@pytest.fixture
def books(campus, settings):
    settings.TENURE_BILLING_TIME_ZONE = "Europe/Berlin"
    with time_machine.travel(berlin("2026-02-01"), tick=False) as clock:
        yield Books(campus, clock)
