"""Django settings. The `paperclip` command and manage.py fill in the environment before this is read."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.conf import global_settings

from paperclip.lib.queues import COMMON_QUEUE
from paperclip.stack import logs
from paperclip.stack.broker import celery_url
from paperclip.stack.variables import whole_number

env = environ.Env()

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DATA_DIR = Path(env.str("PAPERCLIP_DATA_DIR", ""))
API_URL = env.str("PAPERCLIP_API_URL", "http://127.0.0.1:3100").rstrip("/")
PUBLIC_URL = env.str("PAPERCLIP_PUBLIC_URL", API_URL).rstrip("/")
MAX_LIVE_RUNS = whole_number("PAPERCLIP_MAX_LIVE_RUNS", 32, least=0)
MAX_CHECKS = whole_number("PAPERCLIP_MAX_CHECKS", 2)
# The spare jobs land what needs no check while every check is running.
MAX_DELIVERY_JOBS = MAX_CHECKS + 4
BACKUPS_KEPT = whole_number("PAPERCLIP_BACKUPS_KEPT", 7, least=0)
RUN_LOG_DAYS = whole_number("PAPERCLIP_RUN_LOG_DAYS", 30, least=0)
METRICS_TOKEN = env.str("PAPERCLIP_METRICS_TOKEN", "")
WORKER_QUEUES = env.list("PAPERCLIP_WORKER_QUEUES", default=[])
REDIS_URL = env.str("REDIS_URL", "")

SECRET_KEY = env.str("PAPERCLIP_SECRET_KEY", "")
ENCRYPTION_KEY = env.str("PAPERCLIP_ENCRYPTION_KEY", "")
DEBUG = env.bool("PAPERCLIP_DEBUG", False)
ALLOWED_HOSTS = [
    "127.0.0.1",
    "localhost",
    "[::1]",
    *{urlsplit(url).hostname for url in (API_URL, PUBLIC_URL)},
]
ALLOWED_HOSTS += env.list("PAPERCLIP_ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
BEHIND_TLS_PROXY = env.bool("PAPERCLIP_BEHIND_TLS_PROXY", False)
if BEHIND_TLS_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, urlsplit(PUBLIC_URL).netloc
    # Launched agents and health checks call the API directly, past the proxy.
    SECURE_REDIRECT_EXEMPT = ["^api/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = env.bool("PAPERCLIP_HSTS_PRELOAD", False)

INSTALLED_APPS = [
    "paperclip.admin.apps.BoardAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pgtrigger",
    "rest_framework",
    "agents",
    "goals",
    "tasks",
    "paperclip",
    "paperclip.approvals",
    "paperclip.secrets",
    "paperclip.skills",
    "paperclip.costs",
    "paperclip.adapters",
    "paperclip.heartbeats",
    "paperclip.delivery",
    "paperclip.company",
    "paperclip.routines",
    "paperclip.notifications",
    "paperclip.maintenance",
    "paperclip.dashboard",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "paperclip.api.middleware.dispatch_token_calls_directly",
    "paperclip.dashboard.middleware.answer_unchanged_polls",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "paperclip.dashboard.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "paperclip.dashboard.once.answer_repeated_forms",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "paperclip.urls"
LOGIN_URL, LOGIN_REDIRECT_URL = "login", "home"
WSGI_APPLICATION = "paperclip.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["agents.forms.tags"],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

MEDIA_ROOT = DATA_DIR / "files"
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
STORAGES = global_settings.STORAGES | {"default": {"BACKEND": "paperclip.maintenance.storage.DurableStorage"}}
if bucket := env.str("PAPERCLIP_S3_BUCKET", ""):
    STORAGES["default"] = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": bucket}}

database: dict[str, Any] = env.db_url("DATABASE_URL", "postgres:///paperclip")
database.setdefault("OPTIONS", {}).update(server_side_binding=True, prepare_threshold=2)
# A URL names a socket with ?host=, which dbshell would overlook.
database["HOST"] = database["OPTIONS"].pop("host", database["HOST"])
if env.bool("PAPERCLIP_DB_POOL", False):
    # A worker has a thread per run, and a waiting run must hold no connection.
    # The pool doubles its pause between attempts to reconnect, so it must give up soon and start again.
    database["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 8, "timeout": 5, "reconnect_timeout": 3}
    database["OPTIONS"] = {"connect_timeout": 5, "tcp_user_timeout": 10_000} | database["OPTIONS"]
    database["CONN_HEALTH_CHECKS"] = True
else:
    database["CONN_MAX_AGE"] = None
    database["OPTIONS"].setdefault("connect_timeout", 10)  # psycopg would wait 130 s
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Holds the counts of rate limits.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 20_000}}}

TIME_ZONE = "UTC"
USE_I18N = False

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024

# Like the JSON parser below, this parser masks secrets in what an agent sends.
UPLOAD_PARSER = "paperclip.secrets.parsers.MaskingUpload"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "agents.api.authentication.BearerAuthentication",
        "agents.api.authentication.BoardSessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["agents.api.authentication.HasActor"],
    "DEFAULT_PARSER_CLASSES": ["paperclip.secrets.parsers.MaskingJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["paperclip.lib.rest.json.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "paperclip.lib.rest.json.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "paperclip.lib.rest.exceptions.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Paperclip API",
    "DESCRIPTION": "In paths and JSON keys a task is called an issue.",
    "SCHEMA_PATH_PREFIX": "/api(/companies/{company_id})?",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "POSTPROCESSING_HOOKS": [],
}

CELERY_BROKER_URL = REDIS_URL and celery_url(REDIS_URL)
CELERY_TASK_DEFAULT_QUEUE = COMMON_QUEUE
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"
# Admission keeps runs under the cap, so the spare threads are always free for ticks.
CELERY_WORKER_CONCURRENCY = MAX_LIVE_RUNS + MAX_DELIVERY_JOBS + 16
# Messages are acknowledged as their jobs start, and never wait for a thread: a prefetch limit only adds delay.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A message only makes committed work start sooner. If it is lost, the next tick finds the work.
CELERY_TASK_PUBLISH_RETRY = False
# A request must not wait for a Redis that is down.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "max_retries": 0,
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "health_check_interval": 5,
}
CELERY_WORKER_CONSUMER = "paperclip.lib.celery_overrides:Consumer"
CELERY_BEAT_SCHEDULER = "paperclip.lib.celery_overrides:Scheduler"
CELERY_BEAT_SCHEDULE = {
    name: {"task": name, "schedule": seconds, "options": {"expires": max(seconds, 5)}}
    for name, seconds in {
        "heartbeats.tick": 0.5,
        "heartbeats.sweep": 1,
        "heartbeats.check_queues": 10,
        "company.cancel_unneeded_approvals": 2,
        "heartbeats.tidy": 60,
        "delivery.tick": 1,
        "delivery.tidy": 60,
        "adapters.tidy": 3600,
        "routines.tick": 2,
        "company.stop_overspent_runs": 1,
        "company.resume_funded_agents": 60,
        "notifications.tick": 2,
        "maintenance.check_schema": 10,
        "maintenance.back_up": 600,
        "maintenance.expire": 900,
    }.items()
}

LOGGING = logs.configuration()
