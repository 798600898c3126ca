"""What `paperclip doctor` tries once the settings have loaded. To add a check, list its function in CHECKS."""

import uuid
from datetime import timedelta

import httpx
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from agents.actor import SYSTEM
from agents.models import Agent, AgentStatus
from paperclip.adapters.services import NO_WORKER, diagnose_agent
from paperclip.cli.handlers.doctor import Check, DoctorContext, Findings
from paperclip.heartbeats.scheduler import has_recent_tick
from paperclip.lib.jobs import broker
from paperclip.maintenance import automatic_backups, dumps
from paperclip.maintenance.encryption_check import WRONG_KEY, try_sealed_values
from paperclip.maintenance.jobs import ANSWER_KEY, answer
from paperclip.sandbox.support import describe_sandbox, examine
from paperclip.stack import schema, startup
from paperclip.stack.datadir import KEY_VARIABLES
from paperclip.stack.processes import wait_until
from tasks.models import Attachment

SAMPLE = "Lỗi đăng nhập 📎"
ANSWER_SECONDS = 10
FILES_SAMPLED = 20
NOT_RUNNING = "Paperclip is not running here; start it with `paperclip up` and ask again."


def database(context: DoctorContext) -> Findings:
    context.require("postgres")
    startup.connect_database()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE doctor ON COMMIT DROP AS SELECT 1")
    size = dumps.scalar("SELECT pg_size_pretty(pg_database_size(current_database()))")
    yield "ok", f"PostgreSQL {dumps.scalar('SHOW server_version')} took a write, and holds {size}."


def encoding(context: DoctorContext) -> Findings:
    startup.check_encoding()
    length = dumps.scalar(f"SELECT length('{SAMPLE}')")
    yield ("ok", "UTF-8.") if length == len(SAMPLE) else ("error", f"{len(SAMPLE)} characters arrived as {length}.")


def migrations(context: DoctorContext) -> Findings:
    if not (applied := schema.applied_migrations()):
        yield "skipped", "The database is empty; the first start sets it up."
    elif problem := schema.drift().problem:
        yield "error", problem
    else:
        yield "ok", f"All {len(applied)} are applied."


def redis_server(context: DoctorContext) -> Findings:

    context.require("redis")
    startup.check_broker()
    broker().set("paperclip:doctor", 1, ex=1)
    yield "ok", "Redis took a write."


def worker(context: DoctorContext) -> Findings:

    if not context.should_be_running:
        yield "skipped", NOT_RUNNING
        return
    key = ANSWER_KEY.format(question := uuid.uuid4().hex)
    answer.apply_async((question,), expires=ANSWER_SECONDS)
    if wait_until(lambda: broker().exists(key), ANSWER_SECONDS, pause=0.1):
        yield "ok", "A worker did a job."
    else:
        yield "error", f"No worker took a job in {ANSWER_SECONDS} s; start `paperclip worker`, or read its log."


def beat(context: DoctorContext) -> Findings:

    if wait_until(has_recent_tick, ANSWER_SECONDS, pause=0.1):
        yield "ok", "A tick was completed lately."
    else:
        yield "error", "No tick is being completed; start `paperclip beat`, or read the worker's log."


def web(context: DoctorContext) -> Findings:
    if not context.should_be_running:
        yield "skipped", NOT_RUNNING
        return
    for origin in dict.fromkeys([settings.API_URL, settings.PUBLIC_URL]):
        try:
            reply = httpx.get(f"{origin}/api/health", timeout=ANSWER_SECONDS, trust_env=origin.startswith("https:"))
        except httpx.HTTPError as error:
            yield "error", f"{origin} does not answer: {error}"
            continue
        health = reply.json() if "json" in reply.headers.get("Content-Type", "") else {}
        status = health.get("status", f"HTTP {reply.status_code}")
        yield "ok" if status == "ok" else "error", f"{origin} says {status}. {' '.join(health.get('problems', []))}"


def storage(context: DoctorContext) -> Findings:
    name = default_storage.save(f"doctor-{uuid.uuid4().hex}", ContentFile(SAMPLE.encode()))
    try:
        with default_storage.open(name) as file:
            is_same = file.read() == SAMPLE.encode()
    finally:
        default_storage.delete(name)
    yield ("ok", "A file was written, read and deleted.") if is_same else ("error", "A file came back changed.")


def attachments(context: DoctorContext) -> Findings:

    names = list(Attachment.objects.order_by("-id").values_list("file", flat=True)[:FILES_SAMPLED])
    if missing := [name for name in names if not default_storage.exists(name)]:
        yield "error", f"{len(missing)} of the newest {len(names)} are not in the storage, such as {missing[0]}."
    else:
        yield "ok", f"The newest {len(names)} are in the storage." if names else "There are none."


def keys(context: DoctorContext) -> Findings:

    for name in KEY_VARIABLES:
        if (path := context.data.path / name).stat().st_mode & 0o077:
            yield "warning", f"{path} is open to other users; chmod it to 600."
    opened = list(try_sealed_values())
    if all(opened):
        yield "ok", f"The encryption key opens every stored secret ({len(opened)})."
    else:
        yield "error", f"The encryption key does not open {opened.count(False)} of {len(opened)} secrets. {WRONG_KEY}"


def backups(context: DoctorContext) -> Findings:
    if not automatic_backups.is_on():
        yield "skipped", "None is automatic here; run `paperclip backup` on a schedule."
    elif last := automatic_backups.last_daily():
        is_late = timezone.now() - last > automatic_backups.INTERVAL + timedelta(hours=1)
        yield "warning" if is_late else "ok", f"The last daily backup is from {last:%Y-%m-%d %H:%M} UTC."
    else:
        yield "warning", "There is no daily backup yet. The first comes ten minutes after the start."


def sandbox(context: DoctorContext) -> Findings:

    yield from examine()


def agents(context: DoctorContext) -> Findings:

    staff = Agent.objects.exclude(status=AgentStatus.TERMINATED).select_related("company").order_by("company", "name")
    said_above = describe_sandbox()[1]
    for agent in staff:
        label = f"{agent.company.task_prefix} {agent.name}"
        try:
            findings = diagnose_agent(actor=SYSTEM, agent_id=agent.id, may_test_here=True).findings
        except Exception as error:  # the other agents must still be tested
            yield "error", f"{label}: {type(error).__name__}: {error}"
            continue
        if not context.should_be_running:
            findings = [finding for finding in findings if finding.code != NO_WORKER]
        problems = [finding for finding in findings if finding.level != "ok" and finding.message != said_above]
        yield from ((finding.level, f"{label}: {finding.message}") for finding in problems or findings[:1])
    if not staff:
        yield "ok", "There are none."


CHECKS = [
    Check("database", database),
    Check("encoding", encoding, needs=("database",)),
    Check("migrations", migrations, needs=("database",)),
    Check("broker", redis_server),
    Check("worker", worker, needs=("broker",)),
    Check("beat", beat, needs=("worker",)),
    Check("web", web),
    Check("storage", storage),
    Check("attachments", attachments, needs=("migrations", "storage")),
    Check("keys", keys, needs=("migrations",)),
    Check("backups", backups),
    Check("sandbox", sandbox),
    Check("agents", agents, needs=("migrations",)),
]
