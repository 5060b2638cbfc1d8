"""How nodes take part in syncing."""

from tenants.sync.topics.base import Topic


class Nodes(Topic):
    pass
