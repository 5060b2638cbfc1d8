"""Who is calling, and whether their token opens this call at all."""

from typing import Any

from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from tenants.org.actions.tokens import token_for
from tenants.org.models import Token, User

RENEWAL_ROUTE = "api-credential"


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = token_for(key)
        if token is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked.")
        return token.user, token


class TokenOpensCall(BasePermission):
    """What a person may do is for the actions to say. A kubeconfig's token never gets that far."""

    message = "This token belongs to a kubeconfig. It can only renew access to its own cluster."

    def has_permission(self, request: Request, view: Any) -> bool:
        if not isinstance(request.auth, Token):
            return False
        if not request.auth.renews_cluster:
            return True
        route = request.resolver_match
        return bool(
            route and route.url_name == RENEWAL_ROUTE and route.kwargs["cluster"] == request.auth.renews_cluster
        )
