"""Settings, all from the environment. docs/settings.md is the reference."""

import json
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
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

if urlsplit(TENURE_URL).scheme not in ("http", "https") or urlsplit(TENURE_URL).path:
    raise ImproperlyConfigured("TENURE_URL must be an address with no path, such as https://tenure.example.edu.")
if urlsplit(TENURE_ADMISSION_URL).scheme != "https" or urlsplit(TENURE_ADMISSION_URL).path:
    raise ImproperlyConfigured("TENURE_ADMISSION_URL must be an https address with no path.")
try:
    list(map(Fernet, TENURE_ENCRYPTION_KEYS))
except ValueError:
    raise ImproperlyConfigured("Each of TENURE_ENCRYPTION_KEYS must be 32 bytes in URL-safe base64.") from None

SECRET_KEY = env.str("SECRET_KEY", "") or kept(TENURE_DIR / "secret-key", lambda: secrets.token_urlsafe(50))
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
DEBUG = env.bool("DEBUG", False)
ALLOWED_HOSTS = [urlsplit(TENURE_URL).hostname or "", "localhost", "127.0.0.1"]
CSRF_TRUSTED_ORIGINS = [TENURE_URL]
if TENURE_URL.startswith("https:"):
    # The dashboard speaks plain HTTP, so an https address means a proxy in front.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(TENURE_URL).netloc
    SECURE_HSTS_SECONDS = env.int("TENURE_HSTS_SECONDS", 365 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
# The largest upload, an organisation file, and the form around it.
TENURE_LARGEST_REQUEST = 33 * 1024 * 1024
TENURE_RATE_PER_CALLER = env.int("TENURE_RATE_PER_CALLER", 20_000)
TENURE_RATE_ANONYMOUS = env.int("TENURE_RATE_ANONYMOUS", 6_000)
TENURE_RATE_PER_ADDRESS = env.int("TENURE_RATE_PER_ADDRESS", 60_000)
TENURE_METRICS_TOKEN = env.str("TENURE_METRICS_TOKEN", "")

TENURE_KEEP_AUDIT_DAYS = env.int("TENURE_KEEP_AUDIT_DAYS", 1096)
TENURE_KEEP_NOTIFICATIONS_DAYS = env.int("TENURE_KEEP_NOTIFICATIONS_DAYS", 180)
TENURE_KEEP_EXPIRED_TOKENS_DAYS = env.int("TENURE_KEEP_EXPIRED_TOKENS_DAYS", 30)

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
    # Probes and scrapes come over plain HTTP to a pod's own address, so before the checks of scheme and host.
    "portal.operations.web.Watched",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "portal.operations.limits.Limits",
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
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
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
# Celery would open a database connection for every task. The worker closes those that are old or broken instead.
CELERY_DB_REUSE_MAX = 10**9
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "tenure.sweep", "schedule": 5, "options": {"expires": 5}},
    "tidy": {"task": "tenure.tidy", "schedule": 3600},
}

# In a file, because the web servers need it before they load any of this.
LOGGING_FILE = BASE_DIR / "portal" / "operations" / "logging.json"
LOGGING = json.loads(LOGGING_FILE.read_text())
TENURE_LOG_REQUESTS = env.bool("TENURE_LOG_REQUESTS", False)
