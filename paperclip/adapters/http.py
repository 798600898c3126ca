"""The `http` adapter: one signed request per heartbeat."""

import asyncio
import re
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from rest_framework import serializers

from agents.actor import Actor
from agents.models import Run, RunStatus
from agents.outcome import LEASE_LOST, LEFT_OPEN, SUCCESS, Outcome, failure
from agents.services.runs import lock_run
from paperclip.adapters.base import Adapter
from paperclip.adapters.environment import Environment
from paperclip.adapters.process import DEFAULT_TIMEOUT_SEC
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_log import append_log
from paperclip.adapters.run_plan import restore_mentions
from paperclip.lib.db.connections import release_connection
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.http_client import JSON_HEADERS, Reply, Unreachable, is_web_address, send_request
from paperclip.lib.rest.json import dumps
from paperclip.lib.rest.serializers import ApiSerializer, parse, render
from paperclip.lib.signing import signed_headers
from paperclip.sandbox.commands import POLL_SEC
from paperclip.secrets.masking import REDACTED, MaskedStream
from tasks.queries.inbox import show_inbox
from tasks.serializers.heartbeat import InboxItemSerializer

REPLY_LIMIT = 1024 * 1024
SHORTEST_SIGNING_SECRET = 16
HEADER_VALUE = re.compile(r"[\t -~]*")


class Headers(Environment):
    NAME = re.compile(r"(?!(content-length|transfer-encoding)$)[\w-]+", re.ASCII | re.IGNORECASE)
    NOUN = "a header that you set"


def validate_url(url: str) -> None:
    if not is_web_address(url):
        raise serializers.ValidationError("Give an address that starts with http:// or https://.")
    if "@" in urlsplit(url).netloc:
        raise serializers.ValidationError("Put credentials in a header, where they are encrypted, not in the URL.")


def validate_signing_secret(secret: str) -> None:
    if len(secret) < SHORTEST_SIGNING_SECRET and secret != REDACTED:
        raise serializers.ValidationError(f"Use at least {SHORTEST_SIGNING_SECRET} characters.")


class HttpConfig(ApiSerializer):
    url = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=2000,
        validators=[validate_url],
        label="URL",
        help_text="Called at each heartbeat. It answers 200 when the work is done, or 202 and finishes the run later.",
    )
    method = serializers.ChoiceField(
        ["POST", "PUT", "PATCH"], required=False, label="Method", help_text="POST, unless you choose another."
    )
    headers = Headers(required=False, label="Headers", help_text="A value can be a secret, as ${secret:key}.")
    signing_secret = serializers.CharField(
        required=False,
        allow_blank=True,
        validators=[validate_signing_secret],
        label="Signing secret",
        help_text="Signs each request. Leave it empty to use a generated one, which the Secrets page shows.",
    )
    payload_template = serializers.DictField(
        required=False, label="Extra body fields", help_text="An object whose keys are added to each request."
    )
    timeout_ms = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=86400 * 1000,
        label="Timeout (milliseconds)",
        help_text="How long to wait for the whole answer. 0: an hour.",
    )


class HttpAdapter(Adapter):
    label = "HTTP (a signed request to your service)"
    Config = HttpConfig

    def run(self, context: RunContext) -> Outcome:
        config = parse(self.Config, context.agent.adapter_config)
        if not config.get("url"):
            return failure("not_configured", "The agent has no URL. Give it one in its settings.")
        own = {name: value.strip() for name, value in context.keyring.values("headers").items()}
        if invalid := [name for name, value in own.items() if not HEADER_VALUE.fullmatch(value)]:
            return failure("not_configured", f"The value of the header {invalid[0]} must be one line of ASCII.")
        context.timeout_sec = config.get("timeout_ms", 0) / 1000 or DEFAULT_TIMEOUT_SEC
        secret = context.keyring.signing_secret()
        body = dumps(config.get("payload_template", {}) | payload(context))
        release_connection()
        headers = JSON_HEADERS, own, signed_headers(secret, body)
        merged = {name.title(): value for some in headers for name, value in some.items()}
        answer = wait_for(context, config.get("method", "POST"), config["url"], merged, body)
        return record_reply(context, answer)


def payload(context: RunContext) -> dict[str, Any]:
    run = context.run
    return {
        "agentId": run.agent_id,
        "companyId": run.company_id,
        "runId": run.id,
        "apiUrl": settings.PUBLIC_URL,
        "apiKey": context.token,
        "context": run.context,
        "inbox": [render(InboxItemSerializer, item) for item in show_inbox(Actor(agent=context.agent, run=run))],
    }


async def call(method: str, url: str, headers: dict[str, str], body: bytes) -> Reply | Outcome:
    try:
        return await send_request(method, url, headers, body, limit=REPLY_LIMIT)
    except Unreachable as error:
        return failure("http_failed", str(error))


def wait_for(context: RunContext, method: str, url: str, headers: dict[str, str], body: bytes) -> Reply | Outcome:
    """Send the request, and check between waits whether the run must stop.

    The event loop runs for a moment at a time, because Django refuses queries inside a running loop. Closing the loop
    drops the connection.
    """
    with asyncio.Runner() as runner:
        request = runner.get_loop().create_task(call(method, url, headers, body))
        while True:
            runner.run(asyncio.wait([request], timeout=POLL_SEC))
            if request.done():
                return request.result()
            if stop := context.check():
                return stop


@in_transaction
def record_reply(context: RunContext, answer: Reply | Outcome) -> Outcome:
    """Record the reply under the run's lock, because the agent may be calling `finish` now, or may have called it."""
    run = lock_run(context.run)
    outcome = outcome_of(answer) if isinstance(answer, Reply) else answer
    if isinstance(answer, Reply):
        text = text_of(answer, context)
        append_log(run, "stdout", text)
        context.log.keep_tail("stdout", text)
    if not run.has_ended and outcome.status not in (RunStatus.SUCCEEDED, RunStatus.RUNNING):
        restore_mentions(context)
    if outcome is not LEFT_OPEN:
        return outcome
    if not run.may_write:
        return LEASE_LOST  # a run that has ended keeps its outcome, and this only frees the lease
    run.set(remote=True, lease_expires_at=timezone.now() + Run.REMOTE_LEASE)
    run.save_changes()
    return LEFT_OPEN


def text_of(reply: Reply, context: RunContext) -> str:
    stream = MaskedStream(context.mask)
    text = stream.feed(reply.body.decode(errors="replace"))
    # If the reply was cut, the text that the stream holds back is dropped: it may be the first half of a secret.
    return text + ("\nThe reply is cut here, at 1 MB.\n" if len(reply.body) > REPLY_LIMIT else stream.close())


def outcome_of(reply: Reply) -> Outcome:
    if reply.problem:
        return failure("http_status", reply.problem)
    return LEFT_OPEN if reply.status == 202 else SUCCESS
