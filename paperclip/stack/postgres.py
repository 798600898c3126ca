"""The embedded PostgreSQL server."""

import hashlib
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from paperclip.stack import processes
from paperclip.stack.datadir import write_private
from paperclip.stack.errors import StackError
from paperclip.stack.programs import Program
from paperclip.stack.service import SERVER_ENVIRONMENT, Service

# PostgreSQL refuses to run as root, so root runs it under this id. It belongs to no account, because any
# process with the same id could reach the data.
SERVER_ID = 65432
SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "jit": "off",
}
# This takes the place of pg_hba.conf, which stays as it is, so that an older release can still open the cluster.
ACCESS_RULES = "paperclip_hba.conf"
# Written into a new cluster's postgresql.conf, where its owner may change them.
DEFAULTS = {
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # These are upper limits. The memory is used only when the database grows large enough to need it.
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "random_page_cost": "1.1",
}


def as_options(settings: dict[str, str]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]


def is_root() -> bool:
    return os.geteuid() == 0


def run_as(user_id: int) -> dict[str, Any]:
    return {"user": user_id, "group": user_id, "extra_groups": []} if is_root() else {}


def change_owner(directory: Path, user_id: int) -> None:
    if is_root() and directory.stat().st_uid != user_id:
        # The directory itself changes owner last, so that an interrupted change is repeated at the next start.
        for path in (*directory.rglob("*"), directory):
            os.lchown(path, user_id, user_id)


def cluster_path(directory: Path) -> str:
    # Under root, the server runs as a user who may not enter the directory's parents. This path bypasses them.
    return "/proc/self/cwd" if is_root() else str(directory)


class Postgres(Service):
    name = "postgres"
    program = Program("PostgreSQL", "postgresql", 17, "DATABASE_URL")
    socket_name = f".s.PGSQL.{SETTINGS['port']}"
    # The fast shutdown: it does not wait for clients to leave.
    stop_signal = signal.SIGINT

    def url(self) -> str:
        return f"postgres://paperclip:{self.password()}@{self.address()}"

    def address(self) -> str:
        return f":{SETTINGS['port']}/paperclip?host={self.socket_path().parent}"

    def command(self) -> list[str]:
        return [
            self.program.executable("postgres"),
            "-D",
            cluster_path(self.directory),
            *as_options(SETTINGS | {"hba_file": f"{cluster_path(self.directory)}/{ACCESS_RULES}"}),
        ]

    def process_options(self) -> dict[str, Any]:
        return super().process_options() | run_as(SERVER_ID)

    def is_ready(self) -> bool:
        # The socket opens before recovery is over. The eighth line of this file is what pg_ctl waits for.
        try:
            status = (self.directory / "postmaster.pid").read_bytes().splitlines()[7]
        except (FileNotFoundError, IndexError):
            return False
        return status.strip() == b"ready" and super().is_ready()

    def cause(self, log_lines: list[str]) -> str:
        failures = [line.partition("FATAL:")[2].strip() for line in log_lines[-5:] if "FATAL:" in line]
        return super().cause(failures or log_lines)

    def initialise(self) -> None:
        if not self.directory.exists():
            self._create_cluster()
        # Every server process holds `server_lock`, and we hold it now, so these files are left from a crash. After a
        # reboot the process id in them may belong to another program, and PostgreSQL would then refuse to start.
        for name in ("postmaster.pid", f"{self.socket_name}.lock"):
            (self.directory / name).unlink(missing_ok=True)
        self._require_password(self.directory)
        change_owner(self.directory, SERVER_ID)

    def _require_password(self, cluster: Path, *first_statements: str) -> None:
        """The rules are written last and name the password's digest, so a change is finished at the next start."""
        password, path = self.password(), cluster / ACCESS_RULES
        rules = f"# {hashlib.sha256(password.encode()).hexdigest()}\nlocal all all scram-sha-256\n"
        if not (cluster / "PG_VERSION").exists() or (path.exists() and path.read_text(encoding="utf-8") == rules):
            return
        # Stretching a long random password adds no safety, and would slow down every connection.
        options = {"exit_on_error": "on", "log_min_error_statement": "panic", "scram_iterations": "1"}
        statements = [*first_statements, f"ALTER ROLE paperclip PASSWORD '{password}'", ""]
        self._set_up(cluster, "postgres", ["--single", *as_options(options), "postgres"], "\n".join(statements))
        write_private(path, rules)

    def _create_cluster(self) -> None:
        processes.print_status(f"Creating the database in {self.data.path}...")
        draft = self.directory.with_suffix(".new")
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        # The built-in locale knows Unicode's letter cases on a machine that has no locale installed.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        access = ["--username=paperclip", "--auth-local=trust", "--auth-host=reject"]
        self._set_up(draft, "initdb", [*locale, *access, "--data-checksums", *as_options(DEFAULTS)])
        self._require_password(draft, "CREATE DATABASE paperclip")
        draft.rename(self.directory)

    def _set_up(self, cluster: Path, program: str, arguments: list[str], input_text: str = "") -> None:
        # Unlike the server, these steps need an account with a name.
        user_id = pwd.getpwnam("nobody").pw_uid if is_root() else os.geteuid()
        change_owner(cluster, user_id)
        result = processes.run(
            [self.program.executable(program), *arguments],
            input_text,
            cwd=cluster,
            env=SERVER_ENVIRONMENT | {"PGDATA": cluster_path(cluster)},
            stderr=subprocess.STDOUT,
            **run_as(user_id),
        )
        if result.returncode:
            raise StackError(f"Could not set up the database ({self.cause(result.stdout.splitlines())}).")
