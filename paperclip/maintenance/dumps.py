"""Dumps and loads the database with PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

from django.db import connection
from psycopg.conninfo import make_conninfo

from paperclip.lib.progress import Progress
from paperclip.stack.errors import StackError
from paperclip.stack.postgres import Postgres

NOT_FOR_LIBPQ = ("context", "cursor_factory", "prepare_threshold", "password")
EMPTY_THE_SCHEMA = b"""
DO $$ DECLARE command text; BEGIN
    FOR command IN
        SELECT format('DROP TABLE IF EXISTS %I CASCADE', relname) FROM pg_class
        WHERE relkind IN ('r', 'p') AND relnamespace = to_regnamespace(quote_ident(current_schema))
            AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
        UNION ALL
        SELECT format('DROP ROUTINE IF EXISTS %s CASCADE', oid::regprocedure) FROM pg_proc
        WHERE pronamespace = to_regnamespace(quote_ident(current_schema))
            AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
    LOOP EXECUTE command; END LOOP;
END $$;
"""
# The SQL from version 17's programs starts with this setting, which older servers refuse.
NEWER_SETTING, PREAMBLE_BYTES = b"\nSET transaction_timeout = 0;", 2048


def scalar(query: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]


def current_schema() -> str:
    return str(scalar("SELECT current_schema"))


def is_empty() -> bool:
    return not connection.introspection.table_names()


@dataclass(frozen=True)
class PostgresTools:
    directory: Path
    major: int

    @classmethod
    def find(cls, at_least: int = 0) -> Self:
        """Find or install programs that are at least as new as the server, and as `at_least`, the version of a dump."""
        needed = max(at_least, int(scalar("SHOW server_version_num")) // 10000)
        program = replace(Postgres.program, major=max(needed, Postgres.program.major))
        if not program.is_installed and (found := shutil.which("pg_dump")):
            banner = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
            if (version := re.search(r"\d+", banner)) and int(version[0]) >= needed:
                return cls(Path(found).parent, int(version[0]))
        program.install()
        return cls(program.prefix / "bin", program.major)

    @contextmanager
    def running(self, name: str, *arguments: str, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
        # Any user can read a command line, so the password is passed in the environment.
        password = connection.settings_dict["PASSWORD"]
        environment = os.environ | {"LC_ALL": "C"} | ({"PGPASSWORD": password} if password else {})
        with tempfile.TemporaryFile() as errors:
            command = [str(self.directory / name), *arguments]
            try:
                with subprocess.Popen(command, env=environment, stderr=errors, **streams) as process:
                    yield process
            except BrokenPipeError:
                # If the program that we were writing to has failed, its own error is raised below instead.
                if not (process.stdin and process.wait()):
                    raise
            if process.returncode:
                errors.seek(0)
                cause = " ".join(errors.read(500).decode(errors="replace").split())
                raise StackError(f"{name} failed ({cause or f'exit code {process.returncode}'}).")

    @contextmanager
    def dump(self) -> Iterator[IO[bytes]]:
        """One snapshot of the database, which may be in use meanwhile."""
        options = ["--format=custom", "--compress=1", f'--schema="{current_schema()}"', *connection_options()]
        with self.running("pg_dump", *options, stdout=subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout

    def load(self, dump: IO[bytes], progress: Progress) -> None:
        """Replace what the database holds, in one transaction. COMMIT is sent only after the whole dump."""
        reading = ["--no-owner", "--no-privileges", f"--schema={current_schema()}", "--file=-"]
        writing = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *connection_options()]
        size = os.fstat(dump.fileno()).st_size
        with self.running("psql", *writing, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as psql:
            assert psql.stdin
            psql.stdin.write(b"BEGIN; SET client_min_messages = error;" + EMPTY_THE_SCHEMA)
            with self.running("pg_restore", *reading, stdin=dump, stdout=subprocess.PIPE) as script:
                assert script.stdout
                psql.stdin.write(script.stdout.read(PREAMBLE_BYTES).replace(NEWER_SETTING, b""))
                while chunk := script.stdout.read(2**16):
                    # pg_restore shares the file's position with us. After the last row come the indexes.
                    if (read := os.lseek(dump.fileno(), 0, os.SEEK_CUR)) < size:
                        progress("Loading the database, in MB", read >> 20, size >> 20)
                    else:
                        progress("Building indexes", 0, 0)
                    psql.stdin.write(chunk)
            psql.stdin.write(b"\nANALYZE; COMMIT;\n")


def connection_options() -> list[str]:
    parameters = {name: value for name, value in connection.get_connection_params().items() if value}
    target = make_conninfo(**{name: value for name, value in parameters.items() if name not in NOT_FOR_LIBPQ})
    return ["--no-password", f"--dbname={target}"]
