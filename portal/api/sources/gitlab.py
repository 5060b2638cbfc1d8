"""Connections to GitLab, for operators, and the hook that GitLab calls."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from portal.api.conventions.bearer import BearerToken
from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, Id, Input, Moment, TextOrNull
from portal.api.sources.orgfile import DifferenceAnswer
from tenants.org import queries as org
from tenants.sources.gitlab import actions, hooks, queries
from tenants.sources.models import Cause, Connection, PersonalProjects, Run


class GitLabSyncAnswer(Answer):
    id = serializers.IntegerField()
    cause = serializers.ChoiceField(Cause.choices)
    started_at = Moment()
    finished_at = Moment()
    error = TextOrNull(help_text="Set if it failed.")
    groups = serializers.IntegerField()
    projects = serializers.IntegerField()
    people = serializers.IntegerField()
    change_count = serializers.IntegerField()
    changes = DifferenceAnswer(many=True, help_text="The first 1,000.")
    problems = serializers.ListField(child=serializers.CharField(), help_text="What a rule refused.")


def _roles(**options: Any) -> serializers.DictField:
    hint = 'By access level: {"developer": "member", "guest": null}.'
    return serializers.DictField(child=serializers.CharField(allow_null=True), help_text=hint, **options)


class GitLabConnectionAnswer(Answer):
    id = serializers.IntegerField()
    url = serializers.CharField()
    group = serializers.CharField(source="group_path")
    group_id = serializers.IntegerField()
    tenant = serializers.IntegerField(source="tenant_id")
    cluster = serializers.CharField(allow_null=True)
    roles = _roles()
    personal_projects = serializers.ChoiceField(PersonalProjects.choices)
    minutes_between_syncs = serializers.IntegerField()
    rate_limit = serializers.IntegerField()
    enabled = serializers.BooleanField()
    due_at = Moment(allow_null=True, help_text="Of the next full sync or preview.")
    hook_url = serializers.CharField()
    hooked_at = Moment(allow_null=True, help_text="When the last hook came.")
    last_sync = serializers.SerializerMethodField(help_text="The latest full sync or preview.")

    def gather(self, rows: Sequence[Connection]) -> None:
        self.last = queries.last_readings(rows)

    @extend_schema_field(GitLabSyncAnswer(allow_null=True))
    def get_last_sync(self, connection: Connection) -> Any:
        return GitLabSyncAnswer.of([run], self.actor)[0] if (run := self.last.get(connection.pk)) else None


class HookSecretAnswer(Answer):
    hook_secret = serializers.CharField(help_text="The hook's secret token in GitLab. It is shown this once.")


class GitLabConnectedAnswer(GitLabConnectionAnswer, HookSecretAnswer):
    pass


class GitLabSettings(Input):
    token = serializers.CharField(required=False, help_text="With the scope read_api. It is never shown again.")
    cluster = serializers.CharField(required=False, help_text="Where new projects get their namespaces.")
    roles = _roles(required=False)
    personal_projects = serializers.ChoiceField(PersonalProjects.choices, required=False)
    minutes_between_syncs = serializers.IntegerField(required=False)
    rate_limit = serializers.IntegerField(required=False, help_text="GitLab's, on members, per minute. 0 is none.")
    enabled = serializers.BooleanField(required=False, help_text="Until it is, syncs are previews.")

    def validate_cluster(self, name: str) -> Any:
        return ClusterName().run_validation(name)


class NewGitLabConnection(GitLabSettings):
    url = serializers.CharField()
    token = serializers.CharField(help_text="With the scope read_api. It is never shown again.")
    group = serializers.CharField(help_text="Its full path or its id.")
    tenant = Id(org.tenants, help_text="The tenant that stands for the group.")
    cluster = serializers.CharField(help_text="Where new projects get their namespaces.")


class Leaving(Input):
    keep_roles = serializers.BooleanField(default=False, help_text="Keep its roles, as if given by hand.")


class Connections(Topic):
    tag = "GitLab"
    rows = staticmethod(queries.connections)

    @listing(GitLabConnectionAnswer, Filters)
    def list_gitlab_connections(self) -> QuerySet[Connection]:
        """The groups that are connected."""
        return queries.connections(self.actor)

    @call(GitLabConnectedAnswer, body=NewGitLabConnection, status=201)
    def connect_gitlab(self, **given: Any) -> Connection:
        """Connect a group. A preview follows, in `last_sync`; nothing changes until it is `enabled`."""
        connection, secret = actions.connect(actor=self.actor, **given)
        vars(connection)["hook_secret"] = secret
        return connection

    @call(GitLabConnectionAnswer)
    def get_gitlab_connection(self) -> Connection:
        """One connection."""
        return self.row

    @call(GitLabConnectionAnswer, body=GitLabSettings)
    def change_gitlab_connection(self, **changes: Any) -> Connection:
        """What is left out stays. A full sync follows, or a preview if it is not enabled."""
        return actions.change_connection(actor=self.actor, connection=self.row, **changes)

    @call(query=Leaving, status=204)
    def disconnect_gitlab(self, keep_roles: bool) -> None:
        """Stop following the group. Its tenants and namespaces stay."""
        actions.disconnect(actor=self.actor, connection=self.row, keep_roles=keep_roles)

    @listing(GitLabSyncAnswer, Filters, order="-pk")
    def list_gitlab_syncs(self) -> QuerySet[Run]:
        """Recent previews, full syncs, and hooks that changed something or failed, newest first."""
        return self.row.runs.all()

    @call(GitLabConnectionAnswer, status=202)
    def sync_gitlab(self) -> Connection:
        """Start a full sync now, or a preview if it is not enabled."""
        return actions.sync_now(actor=self.actor, connection=self.row)

    @call(HookSecretAnswer)
    def replace_hook_secret(self) -> dict[str, str]:
        """The old secret stops working at once."""
        return {"hook_secret": actions.replace_hook_secret(actor=self.actor, connection=self.row)}


class HookSecret(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Connection] | None:
        if (secret := request.headers.get("X-Gitlab-Token")) is None:
            return None
        if not (connection := hooks.authenticate(secret)):
            raise AuthenticationFailed("X-Gitlab-Token is not the secret of any connection.")
        return None, connection

    def authenticate_header(self, request: Request) -> str:
        return "X-Gitlab-Token"


class _HookSecretInSchema(OpenApiAuthenticationExtension):
    target_class, name = HookSecret, "gitlabHook"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "apiKey", "in": "header", "name": "X-Gitlab-Token"}


class IsGitLab(BasePermission):
    message = "This call is GitLab's. It takes the hook's secret in X-Gitlab-Token, not an API token."

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Connection)


class Hook(Topic):
    tag = "GitLab"
    authentication_classes, permission_classes = [HookSecret, BearerToken], [IsGitLab]

    @extend_schema(request=OpenApiTypes.OBJECT, responses={204: None})
    def receive_gitlab_hook(self, request: Request) -> Response:
        """For a system hook or a group webhook. What it names is read again; other events are ignored."""
        assert isinstance(request.auth, Connection)
        hooks.receive(request.auth, request.read(hooks.MAX_BYTES))
        return Response(status=204)
