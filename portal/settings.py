"""Settings, all from the environment. docs/settings.md is the reference."""

import secrets
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from cryptography.fernet import Fernet
from platformdirs import user_data_path

from portal.api.settings import *  # noqa: F403
from portal.signin.settings import *  # noqa: F403
from portal.web.settings import *  # noqa: F403
from tenants.org.secret_files import kept

django_stubs_ext.monkeypatch()
env = environ.Env()

BASE_DIR = Path(__file__).resolve().parent.parent
TENURE_DIR = Path(env.str("TENURE_DIR", str(user_data_path("tenure")))).resolve()
TENURE_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
TENURE_URL = env.str("TENURE_URL", "http://127.0.0.1:8000").rstrip("/")
TENURE_ADMISSION_URL = env.str("TENURE_ADMISSION_URL", "https://127.0.0.1:8443").rstrip("/")
TENURE_TLS_DIR = Path(env.str("TENURE_TLS_DIR", str(TENURE_DIR / "tls")))
TENURE_ENCRYPTION_KEYS = env.list("TENURE_ENCRYPTION_KEYS", default=[]) or [
    kept(TENURE_DIR / "encryption-key", lambda: Fernet.generate_key().decode())
]
REDIS_URL = env.str("REDIS_URL", "redis://127.0.0.1:6379/0")

SECRET_KEY = env.str("SECRET_KEY", "") or kept(TENURE_DIR / "secret-key", lambda: secrets.token_urlsafe(50))
DEBUG = env.bool("DEBUG", False)
ALLOWED_HOSTS = [urlsplit(TENURE_URL).hostname or "", "localhost", "127.0.0.1"]
CSRF_TRUSTED_ORIGINS = [TENURE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = TENURE_URL.startswith("https:")
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

INSTALLED_APPS = [
    "portal",
    "tenants.org",
    "tenants.clusters",
    "tenants.quota",
    "tenants.namespaces",
    "tenants.budgets",
    "tenants.nodes",
    "tenants.schedulers",
    "tenants.sources",
    "whitenoise.runserver_nostatic",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    *SIGNIN_APPS,  # noqa: F405
    *WEB_APPS,  # noqa: F405
    *API_APPS,  # noqa: F405
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    *SIGNIN_MIDDLEWARE,  # noqa: F405
    *WEB_MIDDLEWARE,  # noqa: F405
]
ROOT_URLCONF = "portal.urls"
WSGI_APPLICATION = "portal.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": TEMPLATE_OPTIONS,  # noqa: F405
    }
]
# Served straight from the packages, so that there is no collectstatic step to forget.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or f"sqlite:///{TENURE_DIR}/tenure.sqlite3")}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE takes the write lock at BEGIN: what a transaction reads is still true when it writes.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "org.User"

TIME_ZONE = env.str("TIME_ZONE", "UTC")
TENURE_BILLING_TIME_ZONE = env.str("TENURE_BILLING_TIME_ZONE", TIME_ZONE)
TENURE_CURRENCY = env.str("TENURE_CURRENCY", "EUR")
USE_I18N = False

vars().update(env.email_url_config(env.str("EMAIL_URL", "") or f"filemail:///{TENURE_DIR}/mail"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", f"tenure@{ALLOWED_HOSTS[0]}")

CELERY_BROKER_URL = REDIS_URL
# A message only wakes a worker and the sweep finds what was lost, so nobody waits for a broker that is down.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "tenure.sweep", "schedule": 5, "options": {"expires": 5}},
    "tidy": {"task": "tenure.tidy", "schedule": 3600},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"tenants": {"level": "INFO"}, "django.request": {"level": "ERROR"}},
}
