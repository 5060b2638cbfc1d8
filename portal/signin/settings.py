"""Settings of sign-in. docs/sign-in.md is the reference."""

import environ
from django.core.exceptions import ImproperlyConfigured

_env = environ.Env()


def _words(name: str, default: str = "") -> list[str]:
    return _env.str(name, default).replace(",", " ").split()


TENURE_OIDC_ISSUER = _env.str("TENURE_OIDC_ISSUER", "")
TENURE_OIDC_CLIENT_ID = _env.str("TENURE_OIDC_CLIENT_ID", "")
TENURE_OIDC_CLIENT_SECRET = _env.str("TENURE_OIDC_CLIENT_SECRET", "")
TENURE_OIDC_NAME = _env.str("TENURE_OIDC_NAME", "your organisation")
TENURE_OIDC_SCOPES = _words("TENURE_OIDC_SCOPES", "openid profile email")
TENURE_OIDC_GROUPS_CLAIM = _env.str("TENURE_OIDC_GROUPS_CLAIM", "groups")
TENURE_OIDC_ALLOWED_DOMAINS = [domain.lower() for domain in _words("TENURE_OIDC_ALLOWED_DOMAINS")]
TENURE_OIDC_VERIFIED_DOMAINS = [domain.lower() for domain in _words("TENURE_OIDC_VERIFIED_DOMAINS")]
TENURE_GUEST_PASSWORDS = _env.bool("TENURE_GUEST_PASSWORDS", False)
if TENURE_OIDC_ISSUER and not TENURE_OIDC_CLIENT_ID:
    raise ImproperlyConfigured("TENURE_OIDC_ISSUER is set, so TENURE_OIDC_CLIENT_ID must be too.")

SIGNIN_APPS = ["portal.signin", "allauth", "allauth.account", "allauth.socialaccount"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]

LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
# The provider is asked only at sign-in, so this is how long its word stands.
SESSION_COOKIE_AGE = _env.int("TENURE_SESSION_HOURS", 12) * 3600
PASSWORD_RESET_TIMEOUT = 3600
AUTHENTICATION_BACKENDS = ["portal.signin.passwords.PasswordBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

ACCOUNT_ADAPTER = "portal.signin.adapter.AccountAdapter"
SOCIALACCOUNT_ADAPTER = "portal.signin.oidc.SocialAdapter"
ACCOUNT_FORMS = {"reset_password": "portal.signin.links.AskForLinkForm", "user_token": "portal.signin.links.LinkForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
# Every way in has proved the address already: the provider's word, a mailed link, or the command line.
ACCOUNT_EMAIL_VERIFICATION = "none"

# A client runs out before an account does, so that one client cannot lock somebody else out.
ACCOUNT_RATE_LIMITS = {"login_failed": "10/5m/ip,15/5m/key", "reset_password": "20/m/ip,3/15m/key"}
# The dashboard speaks plain HTTP, so an https address means a proxy, whose own address every client would share.
ALLAUTH_TRUSTED_PROXY_COUNT = _env.int("TENURE_PROXY_COUNT", int(_env.str("TENURE_URL", "").startswith("https:")))
# Attempts are counted in the database: every web process shares it, and it is up whenever signing in could work.
# At Django's 300 entries, a flood of other addresses would push a count out.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "signin_attempts",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}
