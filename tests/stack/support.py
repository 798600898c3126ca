import sys
import textwrap


def script(body):
    """A command that runs `body` with the services up, as `manage.py` would, but without Django."""
    start = (
        "import os, time, psycopg, redis\n"
        "from paperclip.stack import environment, processes\n"
        "processes.exit_on_signals()\n"
        "with environment.instance():\n"
    )
    return (sys.executable, "-c", start + textwrap.indent(textwrap.dedent(body), "    "))


HOLD = script("print('holding', flush=True); time.sleep(300)")
# Prints how many times it has run on this database, and whether Redis answers.
QUERY = script("""
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        database.execute("SELECT pg_advisory_xact_lock(1)")
        database.execute("CREATE SEQUENCE IF NOT EXISTS visits")
        (visit,) = database.execute("SELECT nextval('visits')").fetchone()
    print(visit, redis.Redis.from_url(os.environ["REDIS_URL"]).ping())
""")


def refusal(result):
    """The one line with which a command gave up."""
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert "Traceback" not in result.stderr
    progress, _, sentence = result.stderr.removesuffix("\n").rpartition("\n")
    assert sentence.startswith("Error: "), result.stderr
    assert "Error" not in progress
    return sentence
