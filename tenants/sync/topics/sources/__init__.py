"""How sources take part in syncing."""

from tenants.sync.topics.base import Topic


class Sources(Topic):
    pass
