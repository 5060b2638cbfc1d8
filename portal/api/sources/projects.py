"""What came from GitLab, as its own people see it: links, what is held, and deploy credentials."""

from typing import cast

from django.db.models import Q, QuerySet
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, Id, Input, Moment, Person, Search, TextOrNull, Whether
from tenants.namespaces import queries as namespaces
from tenants.namespaces.models import Namespace
from tenants.sources.gitlab import actions, deploy, queries
from tenants.sources.models import DeployCredential, Kind, Link


class GitLabLinkAnswer(Answer):
    id = serializers.IntegerField()
    url = serializers.CharField()
    kind = serializers.ChoiceField(Kind.choices)
    gitlab_id = serializers.IntegerField()
    path = serializers.CharField()
    connection = serializers.IntegerField(source="connection_id", allow_null=True)
    tenant = serializers.SerializerMethodField(help_text="A group's own; for a project, its namespace's.")
    namespace = serializers.IntegerField(source="namespace_id", allow_null=True)
    held = TextOrNull(help_text="Why it has lost its access. Delete its namespace or tenant, or keep it.")
    held_at = Moment(allow_null=True)

    def get_tenant(self, link: Link) -> int:
        return link.namespace.tenant_id if link.namespace else cast(int, link.tenant_id)


class LinkFilters(Filters):
    search = Search("path")
    kind = serializers.ChoiceField(Kind.choices, required=False)
    gitlab_id = serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1)
    namespace = Id(namespaces.namespaces, required=False)
    held = Whether(lambda actor: ~Q(held=""), "Those that have lost their access.")


class Links(Topic):
    tag = "GitLab"
    rows = staticmethod(queries.links)

    @listing(GitLabLinkAnswer, LinkFilters)
    def list_gitlab_links(self) -> QuerySet[Link]:
        """Which group each tenant stands for, and which project each namespace."""
        rows = queries.links(self.actor).select_related(None).select_related("namespace")
        return rows.only(*(field.name for field in Link._meta.fields), "namespace__tenant")

    @call(status=204)
    def keep_gitlab_link(self) -> None:
        """Make something that is held an ordinary tenant or namespace, open to the roles that apply there."""
        actions.keep(actor=self.actor, link=self.row)


class DeployCredentialAnswer(Answer):
    id = serializers.IntegerField()
    namespace = serializers.IntegerField(source="link.namespace_id")
    issuer = Person(help_text="It ends when this person's access does.")
    created_at = Moment()
    expires_at = Moment()


class IssuedCredentialAnswer(DeployCredentialAnswer):
    kubeconfig = serializers.CharField(help_text="Shown this once.")


class NewDeployCredential(Input):
    namespace = Id(namespaces.namespaces)
    days = serializers.IntegerField(default=deploy.USUAL_DAYS, help_text=f"Up to {deploy.MOST_DAYS}.")


class CredentialFilters(Filters):
    namespace = Id(namespaces.namespaces, source="link__namespace", required=False)


class DeployCredentials(Topic):
    tag = "GitLab"
    rows = staticmethod(queries.credentials)

    @listing(DeployCredentialAnswer, CredentialFilters)
    def list_deploy_credentials(self) -> QuerySet[DeployCredential]:
        """Those of the namespaces that the caller can read."""
        return queries.credentials(self.actor)

    @call(IssuedCredentialAnswer, body=NewDeployCredential, status=201)
    def issue_deploy_credential(self, namespace: Namespace, days: int) -> DeployCredential:
        """A kubeconfig for a project's CI, with the role member in the project's namespace alone."""
        credential, text = deploy.issue(actor=self.actor, namespace=namespace, days=days)
        vars(credential)["kubeconfig"] = text
        return credential

    @call(status=204)
    def revoke_deploy_credential(self) -> None:
        """It stops working within seconds."""
        deploy.revoke(actor=self.actor, credential=self.row)
