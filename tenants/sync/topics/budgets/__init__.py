"""How budgets take part in syncing."""

from tenants.sync.topics.base import Topic


class Budgets(Topic):
    pass
