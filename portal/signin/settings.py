"""Settings of sign-in."""

import environ

TENURE_OIDC_ISSUER = environ.Env().str("TENURE_OIDC_ISSUER", "")

SIGNIN_APPS: list[str] = []
SIGNIN_MIDDLEWARE: list[str] = []
