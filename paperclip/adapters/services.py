import dataclasses
import uuid
from collections.abc import Iterator

from django.utils import timezone
from redis import RedisError

from agents.actor import Actor, service
from agents.models import Agent
from agents.services.activity import record
from paperclip.adapters.cooldowns import CoolDownWait, limit_to_wait_for, resumes_at
from paperclip.adapters.models import CoolDown
from paperclip.adapters.registry import account_of, adapter_for
from paperclip.adapters.workers import has_worker, no_worker_note
from paperclip.lib.errors import Refusal
from paperclip.lib.findings import Diagnosis, Finding
from paperclip.secrets.keyring import Keyring

NO_WORKER = "no_worker"


def diagnose_agent(*, actor: Actor, agent_id: uuid.UUID) -> Diagnosis:
    """Test an agent's setup. Call it outside any transaction: it runs programs and calls the provider for seconds."""
    agent = actor.get(Agent, agent_id)
    actor.require_admin(agent.company_id, "test an agent")
    mask = Keyring(agent).mask("")
    return Diagnosis([dataclasses.replace(found, message=mask.apply(found.message)) for found in examine(agent)])


def examine(agent: Agent) -> Iterator[Finding]:
    try:
        yield from adapter_for(agent.adapter_type).examine(agent)
    except Refusal as refusal:
        yield Finding(refusal.code, "error", refusal.message)
    if not agent.is_external:
        yield from examine_queue(agent.worker_queue)
    if not agent.can_run:
        state = agent.get_status_display().lower()
        yield Finding("not_runnable", "warning", f"It will not be woken while its status is “{state}”.")
    if wait := cool_down_of(agent):
        yield Finding("cooling_down", "warning", f"It rests until {wait.until:%Y-%m-%d %H:%M} UTC. {wait.reason}")


def examine_queue(queue: str) -> Iterator[Finding]:
    """These are warnings, because the agent's work waits for a worker and does not fail."""
    try:
        if not has_worker(queue):
            yield Finding(NO_WORKER, "warning", no_worker_note(queue))
    except RedisError:
        yield Finding(NO_WORKER, "warning", "Redis does not answer, so no worker is told of its work.")


def cool_down_of(agent: Agent) -> CoolDownWait | None:
    """Return the agent's wait, for display. Unlike `join_cool_down_queue`, it does not add the agent to the queue."""
    limit = limit_to_wait_for(agent, account_of(agent))
    return CoolDownWait(resumes_at(agent, limit), limit.reason) if limit else None


@service
def end_cool_down(*, actor: Actor, agent_id: uuid.UUID) -> None:
    """End the wait of the agent's account early, such as after the Board has raised the limit at the provider."""
    agent = actor.get(Agent, agent_id)
    actor.require_board("end a cool-down")
    if CoolDown.objects.filter(account=account_of(agent)).update(until=timezone.now(), strikes=0):
        record(actor, "agent.cool_down_ended", agent)
