"""Starting Django: check the database and the broker, and apply migrations."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
import environ
import redis
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection

from paperclip.stack import schema
from paperclip.stack.errors import StackError
from paperclip.stack.processes import print_status

CONNECT_SECONDS = 10
MIGRATION_LOCK = "hashtextextended('paperclip migrations', 0)"


def first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")


def set_up_django() -> None:
    # Celery puts the working directory first on the path, where a stray file would shadow a module.
    path = sys.path.copy()
    django.setup()
    sys.path[:] = path


def load_settings() -> None:
    try:
        engine = environ.Env().db_url("DATABASE_URL").get("ENGINE")
    except ValueError:
        # The parser's message may quote a piece of the password.
        raise StackError("DATABASE_URL is not a valid URL; percent-encode its special characters.") from None
    if engine != "django.db.backends.postgresql":
        raise StackError("Paperclip runs on PostgreSQL only, so DATABASE_URL must start with postgres://.")
    set_up_django()


def connect_database() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        raise StackError(f"Cannot use the database in DATABASE_URL ({first_line(error)}).") from error


def check_encoding() -> None:
    if (encoding := connection.connection.info.parameter_status("server_encoding")) != "UTF8":
        raise StackError(f"The database in DATABASE_URL is encoded as {encoding}; create one with ENCODING 'UTF8'.")


def check_broker() -> None:
    try:
        with redis.Redis.from_url(
            settings.REDIS_URL, socket_timeout=CONNECT_SECONDS, socket_connect_timeout=CONNECT_SECONDS
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise StackError(f"Cannot use the Redis in REDIS_URL ({first_line(error)}).") from error


@contextmanager
def migration_lock() -> Iterator[None]:
    """Hold a database lock, because commands on several machines may start at once.

    After an error, the lock is held until the connection closes.
    """
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
        yield
        cursor.execute(f"SELECT pg_advisory_unlock({MIGRATION_LOCK})")


def migrate() -> None:
    with migration_lock():
        drift = schema.drift()
        if drift.unknown:
            raise StackError(drift.problem)
        if drift.pending:
            print_status(f"Applying migrations ({len(drift.pending)})...")
            try:
                call_command("migrate", interactive=False, verbosity=0)
            except DatabaseError as error:
                raise StackError(f"Could not migrate the database ({first_line(error)}).") from error


@contextmanager
def connected() -> Iterator[None]:
    """Start Django and connect to the database, without migrating it."""
    load_settings()
    try:
        connect_database()
        check_encoding()
        yield
    except OperationalError as error:
        raise StackError(f"The database failed ({first_line(error)}).") from error
    finally:
        connection.close()


@contextmanager
def migrated() -> Iterator[None]:
    """Start Django, check the broker, and apply any pending migrations."""
    with connected():
        check_broker()
        migrate()
        yield
