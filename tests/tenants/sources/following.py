"""Chemistry, connected to the group `bio` of a stand-in GitLab, with the workers' steps run by hand."""

import json

from django.utils import timezone

from tenants.namespaces import queries as namespaces
from tenants.org.access import SYSTEM
from tenants.org.models import AuditEntry, Membership
from tenants.sources.gitlab import actions, hooks
from tenants.sources.models import Account, Link
from tenants.sync.topics.sources import Sources, tasks
from tests.gitlab_server import OWNER, TOKEN, event


class Following:
    def __init__(self, campus, server, **choices):
        self.campus, self.server = campus, server
        self.top = server.group("bio")
        self.owner = self.top.add(server.user("owner"), OWNER)
        self.connection, self.secret = self.connect(**{"enabled": True} | choices)

    def connect(self, **choices):
        usual = {"url": self.server.url, "token": TOKEN, "group": "bio", "tenant": self.campus.chemistry}
        return actions.connect(actor=SYSTEM, cluster=self.campus.cluster, **usual | {"rate_limit": 0} | choices)

    def change(self, **choices):
        actions.change_connection(actor=SYSTEM, connection=self.connection, **choices)

    def sync(self):
        type(self.connection).objects.filter(pk=self.connection.pk).update(due_at=timezone.now())
        tasks.sync(self.connection.pk)
        return self.connection.runs.latest("pk")

    def synced(self):
        run = self.sync()
        assert (run.error, run.problems) == ("", [])
        return run

    def assert_settled(self):
        before = AuditEntry.objects.count()
        assert self.synced().changes == []
        assert AuditEntry.objects.count() == before

    def hook(self, name, thing):
        self.connection.refresh_from_db()
        hooks.receive(self.connection, json.dumps(event(name, thing)).encode())
        tasks.follow_cues(self.connection.pk)

    def link(self, thing):
        return Link.objects.get(kind=thing.kind, gitlab_id=thing.id)

    def person(self, user):
        return Account.objects.get(gitlab_id=user.id).user

    def roles(self, user):
        rows = Membership.objects.filter(origin__gitlab_user_id=user.id)
        return set(rows.values_list("origin__link__path", "role"))

    def bound_in(self, project):
        """The GitLab usernames that a push would bind in the project's namespace."""
        namespace = self.link(project).namespace
        if Sources().extras(namespace.cluster, [namespace], timezone.now()):
            return set()
        held = namespaces.roles_in([namespace], timezone.now())[namespace.pk]
        return {person.email.partition("@")[0] for _, person in held if person.email.endswith(".invalid")}
