"""One cluster's ledger, for code that may block."""

import secrets
from functools import cache
from typing import Any

from redis import Redis
from redis.commands.core import Script

from tenants.org.store import redis
from tenants.quota.ledger import layout


@cache
def _script(client: Redis, name: str) -> Script:
    return client.register_script(layout.script(name))


class Ledger:
    def __init__(self, cluster: str) -> None:
        self.redis = redis()
        self.prefix = layout.prefix(cluster)

    def run(self, script: str, *arguments: str | bytes) -> Any:
        return _script(self.redis, script)([self.prefix], arguments)

    def begin(self) -> dict[str, str]:
        """The ledger's `meta`, in a new epoch if Redis has lost anything since the last."""
        flat = [part.decode() for part in self.run("begin", secrets.token_hex(8))]
        return dict(zip(flat[::2], flat[1::2], strict=True))
