import os

import psycopg
import redis


def test_embedded_postgres_is_durable_private_and_speaks_unicode():
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        settings = dict(database.execute("SELECT name, setting FROM pg_settings"))
        assert database.execute("SELECT upper('lỗi')").fetchone() == ("LỖI",)

    expected = {"server_encoding": "UTF8", "fsync": "on", "jit": "off", "listen_addresses": ""}
    assert settings.items() >= expected.items()


def test_embedded_redis_keeps_nothing_and_evicts_nothing():
    with redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True) as client:
        settings = client.config_get("*")

    expected = {"port": "0", "save": "", "appendonly": "no", "maxmemory-policy": "noeviction"}
    assert settings.items() >= expected.items()
