import pytest

from tests.portal.web.scene import Scene


@pytest.fixture
def scene(db):
    return Scene()
