from django.db import connection

from agents.models import Run, Wake, WakeSource
from paperclip.adapters.run_log import log_entries
from paperclip.heartbeats import runner
from paperclip.heartbeats.admission import admit
from tests.world import ok

PLANTED = "sk-planted-9f8e7d6c5b4a"


def plant(world, name="Deploy key", value=PLANTED):
    return ok(world.board.post("{C}/secrets", name=name, value=value), 201)


def reference(secret, version="latest"):
    return {"type": "secret_ref", "secretId": secret["id"], "version": version}


def configure(world, agent, **config):
    return world.board.patch(f"/agents/{agent.id}", adapterConfig=config)


def attend(agent):
    """One run, as a worker thread makes it."""
    Wake.objects.create(agent=agent, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
    admitted = admit(agent.id)
    runner.execute_run(admitted)
    return Run.objects.get(id=admitted.run.id)


def output_of(run, stream="stdout"):
    return "".join(entry["chunk"] for entry in log_entries(run) if entry["stream"] == stream)


def database_dump():
    """Every row of every table, as text."""
    rows = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT whole::text FROM "{table}" whole')
            rows += [text for (text,) in cursor.fetchall()]
    return "\n".join(rows)
