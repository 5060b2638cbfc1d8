"""The topics, in the order that they are served."""

from tenants.sync.topics.base import Topic
from tenants.sync.topics.budgets import Budgets
from tenants.sync.topics.nodes import Nodes
from tenants.sync.topics.profiles import Profiles
from tenants.sync.topics.schedulers import Schedulers
from tenants.sync.topics.sources import Sources

TOPICS: list[Topic] = [Profiles(), Budgets(), Nodes(), Schedulers(), Sources()]
