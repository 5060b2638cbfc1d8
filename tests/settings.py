"""The product's settings, pointed at a scratch folder, a Redis of the tests' own and, on request, a PostgreSQL."""

import atexit
import contextlib
import os
import tempfile
from pathlib import Path

from portal.local import stores
from portal.local.processes import Processes, free_port

_stack = contextlib.ExitStack()
atexit.register(_stack.close)
_scratch = Path(_stack.enter_context(tempfile.TemporaryDirectory(prefix="tenure-tests-")))

for _name in [name for name in os.environ if name.startswith(("TENURE_", "EMAIL_"))]:
    del os.environ[_name]
os.environ["TENURE_DIR"] = str(_scratch)
os.environ["REDIS_URL"] = stores.start_redis(_stack.enter_context(Processes(_scratch / "logs")), _scratch, free_port())
_on_postgresql = os.environ.get("TEST_DATABASE") == "postgresql"
os.environ["DATABASE_URL"] = _stack.enter_context(stores.postgresql()) if _on_postgresql else ""

from portal.settings import *  # noqa: E402, F403

if not _on_postgresql:
    # A file, not memory, so that threads lock it as processes would.
    DATABASES["default"]["TEST"] = {"NAME": str(_scratch / "test.sqlite3")}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
