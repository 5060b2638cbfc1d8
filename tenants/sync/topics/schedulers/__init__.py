"""How schedulers take part in syncing."""

from tenants.sync.topics.base import Topic


class Schedulers(Topic):
    pass
