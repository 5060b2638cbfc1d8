"""Settings of sign-in."""

import environ

TENURE_OIDC_ISSUER = environ.Env().str("TENURE_OIDC_ISSUER", "")

SIGNIN_APPS = ["allauth", "allauth.account"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]

LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
