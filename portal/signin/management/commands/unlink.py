"""`tenure unlink`: for a recreated account at the provider, or a new provider."""

from argparse import ArgumentParser
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.core.management.base import CommandError

from portal.management.operating import OperatorCommand
from portal.signin.identities import unlink


class Command(OperatorCommand):
    help = "Forget which OIDC account someone is, so that their next sign-in links by verified address again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        whom = parser.add_mutually_exclusive_group(required=True)
        whom.add_argument("--email", help="one person")
        whom.add_argument("--issuer", help="everyone who is linked to this issuer")

    def handle(self, *, email: str | None, issuer: str | None, **_: Any) -> None:
        where = {"user__email": email.lower()} if email else {"extra_data__issuer": issuer}
        if not (count := unlink(SocialAccount.objects.filter(**where))):
            raise CommandError(f"There is no link for {email or issuer}.")
        self.stdout.write(f"Unlinked {count}.")
