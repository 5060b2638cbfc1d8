"""Tokens for this API."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, Id, Input, Moment, Search, TextOrNull, Whether
from tenants.org import queries as org
from tenants.org.actions import tokens
from tenants.org.models import Token


class TokenAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    user = serializers.IntegerField(source="user_id")
    read_only = serializers.BooleanField()  # type: ignore[assignment]
    subtree = serializers.IntegerField(source="subtree_id", allow_null=True, help_text="The tenant it is confined to.")
    renews_cluster = TextOrNull(help_text="Set in a kubeconfig's token, which can only renew access to that cluster.")
    expires_at = Moment()
    created_at = Moment()


class IssuedTokenAnswer(TokenAnswer):
    token = serializers.CharField(help_text="The secret. It is not kept, and cannot be shown again.")


class TokenFilters(Filters):
    search = Search("name")
    user = Id(org.people, required=False)
    expired = Whether(lambda _: Q(expires_at__lte=timezone.now()), "Those past their date.")


class NewToken(Input):
    name = serializers.CharField()
    user = Id(org.people, required=False, allow_null=True, help_text="An operator may make one for someone else.")
    read_only = serializers.BooleanField(default=False)  # type: ignore[assignment]
    subtree = Id(org.tenants, required=False, allow_null=True, help_text="Confine it to this tenant and those below.")
    expires_at = Moment(
        required=False, help_text=f"In {tokens.USUAL_LIFE.days} days unless given; {tokens.LONGEST_LIFE.days} at most."
    )


class Tokens(Topic):
    rows = staticmethod(org.tokens)

    @listing(TokenAnswer, TokenFilters)
    def list_tokens(self) -> QuerySet[Token]:
        """The caller's tokens; for an operator, everyone's."""
        return org.tokens(self.actor)

    @call(body=NewToken, status=201, described_as=IssuedTokenAnswer)
    def create_token(self, **given: Any) -> Response:
        """Make a token."""
        token, secret = tokens.create_token(actor=self.actor, **given)
        return Response(TokenAnswer.of([token], self.actor)[0] | {"token": secret}, 201)

    @call(TokenAnswer)
    def get_token(self) -> Token:
        """One token, without its secret."""
        return self.row

    @call(status=204)
    def revoke_token(self) -> None:
        """Revoke a token, at once."""
        tokens.revoke_token(actor=self.actor, token=self.row)
