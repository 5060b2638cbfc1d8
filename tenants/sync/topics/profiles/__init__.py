"""Profiles' part in syncing. The rest of it is the namespaces' own push."""

from tenants.sync.topics.base import Observing, Topic
from tenants.sync.topics.profiles.drift import ExtraDrift


class Profiles(Topic):
    def observe(self, session: Observing) -> None:
        session.repeat(ExtraDrift(session).check, 1)
