import pytest

from tests.portal.web.scene import Scene
from tests.portal.web.table import TOPIC_TABLES


@pytest.fixture
def scene(db):
    """The one in `scene.py`, with what each topic adds to it."""
    made = Scene()
    for table in TOPIC_TABLES:
        table.prepare(made)
    return made
