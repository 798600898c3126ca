"""How Celery reaches Redis, and how a worker reaches PostgreSQL."""

import os
import ssl

import kombu
import pytest
from kombu.transport.redis import Channel

from paperclip.stack.broker import celery_url
from tests.stack.instance import free_port
from tests.stack.support import refusal, script


@pytest.fixture
def ready_database():
    """Spares making one."""
    return {"DATABASE_URL": os.environ["DATABASE_URL"]}


def celery_would_use(url):
    """The arguments that Celery gives the Redis client. Nothing connects."""
    channel = Channel.__new__(Channel)
    channel.connection = kombu.Connection(celery_url(url)).transport
    return channel._connparams()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://localhost", {"host": "localhost", "port": 6379, "db": 0, "password": None}),
        ("redis://[::1]:7000/2", {"host": "::1", "port": 7000, "db": 2}),
        ("redis://me:a;b%40c@localhost", {"username": "me", "password": "a;b@c"}),
        ("redis://localhost?db=3&password=p&socket_timeout=1", {"db": 3, "password": "p"}),
        ("unix://:p@/run/my%20redis.sock?db=3", {"path": "/run/my redis.sock", "db": 3, "password": "p"}),
        ("rediss://localhost", {"ssl_cert_reqs": ssl.CERT_REQUIRED}),
        ("rediss://localhost?ssl_ca_certs=/ca.pem", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_ca_certs": "/ca.pem"}),
        ("rediss://localhost?ssl_cert_reqs=none", {"ssl_cert_reqs": ssl.CERT_NONE}),
    ],
)
def test_celery_reads_redis_url_as_the_redis_client_does(url, expected):
    used = celery_would_use(url)

    assert {name: used[name] for name in expected} == expected


def test_a_malformed_redis_url_is_refused_without_its_password(paperclip, ready_database):
    sentence = refusal(paperclip.run("token", REDIS_URL="redis://:hunter2/x@127.0.0.1", **ready_database))

    assert "REDIS_URL must be" in sentence
    assert "hunter2" not in sentence


def test_another_projects_celery_variables_are_ignored(paperclip, ready_database):
    shows_broker = script("from paperclip.celery import app; print(app.connection_for_read().port)")
    ours, theirs = free_port(), f"redis://127.0.0.1:{free_port()}"
    variables = {"CELERY_BROKER_URL": theirs, "CELERY_BROKER_READ_URL": theirs, **ready_database}

    assert paperclip.run(program=shows_broker, REDIS_URL=f"redis://127.0.0.1:{ours}", **variables).stdout == f"{ours}\n"


def test_a_workers_timeouts_are_not_startup_options_which_poolers_refuse(paperclip, ready_database):
    shows_timeouts = script("""
        import django
        from django.db import connection
        django.setup()
        with connection.cursor() as cursor:
            cursor.execute("SELECT name, setting FROM pg_settings WHERE source = 'session' AND name ~ 'timeout'")
            print(sorted(cursor.fetchall()), repr(connection.connection.info.options))
        connection.close()
        connection.close_pool()
    """)

    result = paperclip.run(program=shows_timeouts, PAPERCLIP_DB_POOL="1", **ready_database)

    assert result.stdout == "[('idle_in_transaction_session_timeout', '5000'), ('lock_timeout', '5000')] ''\n"
