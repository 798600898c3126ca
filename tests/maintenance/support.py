import os
import uuid

import psycopg

from tests.stack.support import script

# Run by `manage.py shell`. An attachment and a secret need the files and the key as well as the rows.
POPULATE = """
from django.core.files.base import ContentFile
from django.test.utils import setup_test_environment
from tasks.services.attachments import attach_file
from tests.world import World, ok
setup_test_environment()
world = World()
task = Task.objects.get(id=world.task(world.backend, title="Lỗi đăng nhập")["id"])
attach_file(actor=world.actor, task=task, file=ContentFile(bytes(range(256)) * 999, "bytes.bin"))
ok(world.board.post("{C}/secrets", name="Provider", value="correct horse battery"))
"""
READ_BACK = """
print(SecretVersion.objects.get().value, Attachment.objects.get().file.read() == bytes(range(256)) * 999)
"""
READABLE = "correct horse battery True\n"
# Every row, sequence, index, constraint and trigger.
CONTENTS = script("""
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1").fetchall()
        for query in [
            *(f"SELECT '{table}', row::text FROM {table} row" for (table,) in tables),
            "SELECT sequencename, last_value FROM pg_sequences",
            "SELECT indexname FROM pg_indexes WHERE schemaname = 'public'",
            "SELECT conname FROM pg_constraint WHERE connamespace = 'public'::regnamespace",
            "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
        ]:
            print(*sorted(map(ascii, database.execute(query))), sep="\\n")
""")


def output(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def shell(paperclip, code, **environment):
    return output(paperclip.manage("shell", "-v0", "-c", code, **environment))


def populate(paperclip):
    assert paperclip.token
    shell(paperclip, POPULATE)


def contents(paperclip):
    return output(paperclip.run(program=CONTENTS))


def sql(paperclip, statement):
    body = f'psycopg.connect(os.environ["DATABASE_URL"], autocommit=True).execute({statement!r})'
    output(paperclip.run(program=script(body)))


def external_database():
    """An empty database on pytest's server. Its owner is no superuser, as with a hosted one."""
    name = f"external_{uuid.uuid4().hex}"
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        database.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{database.info.password}'")
        database.execute(f"CREATE DATABASE {name} OWNER {name}")
    return os.environ["DATABASE_URL"].replace("/paperclip?", f"/{name}?").replace("//paperclip:", f"//{name}:")


def report(result):
    """What `paperclip doctor` printed: each check's last level and message."""
    assert "Traceback" not in result.stderr
    return {name: (level, text) for level, name, text in (line.split(None, 2) for line in result.stdout.splitlines())}
