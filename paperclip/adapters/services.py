import dataclasses
import uuid
from collections.abc import Iterator

from django.utils import timezone
from redis import RedisError

from agents.actor import Actor, service
from agents.models import Agent
from agents.services.activity import record
from paperclip.adapters.confinement import examine_paths
from paperclip.adapters.cooldowns import CoolDownWait, limit_to_wait_for, resumes_at
from paperclip.adapters.models import CoolDown
from paperclip.adapters.registry import account_of, adapter_for
from paperclip.adapters.workers import has_worker, no_worker_note
from paperclip.lib.errors import Invalid, Refusal
from paperclip.lib.findings import Diagnosis, Finding
from paperclip.lib.worker_calls import NO_REDIS, NoAnswer, call_worker
from paperclip.sandbox.support import NO_SANDBOX, describe_sandbox, launch_refusal
from paperclip.secrets.keyring import Keyring

NO_WORKER = "no_worker"
EXAMINE_SEC = 120


def diagnose_agent(*, actor: Actor, agent_id: uuid.UUID, may_test_here: bool = False) -> Diagnosis:
    """Have a worker of the agent's queue test its setup. Call it outside any transaction, because it takes seconds.

    With `may_test_here`, this process does the test if there is no such worker.
    """
    agent = actor.get(Agent, agent_id)
    actor.require_admin(agent.company_id, "test an agent")
    try:
        findings = examine_here(agent) if agent.is_external else examine_on_worker(agent)
    except NoAnswer as error:
        # This is a warning, because the agent's work waits for a worker and does not fail.
        findings = [Finding(NO_WORKER, "warning", str(error)), *(examine_here(agent) if may_test_here else [])]
    return Diagnosis([*findings, *examine_state(agent)])


def examine_on_worker(agent: Agent) -> list[Finding]:
    try:
        if not has_worker(agent.worker_queue):
            raise NoAnswer(no_worker_note(agent.worker_queue))
    except RedisError as error:
        raise NoAnswer(NO_REDIS) from error
    answer = call_worker("adapters.examine", str(agent.id), worker_queue=agent.worker_queue, timeout_sec=EXAMINE_SEC)
    return [Finding(**found) for found in answer]


def examine_here(agent: Agent) -> list[Finding]:
    mask = Keyring(agent).mask("")
    return [dataclasses.replace(found, message=mask.apply(found.message)) for found in examine_setup(agent)]


def examine_setup(agent: Agent) -> Iterator[Finding]:
    try:
        adapter = adapter_for(agent.adapter_type)
        if adapter.needs_sandbox(agent) and (reason := launch_refusal()):
            raise Invalid(NO_SANDBOX, reason)
        yield from adapter.examine(agent)
        if adapter.needs_sandbox(agent):
            yield Finding("sandbox", *describe_sandbox())
            yield from examine_paths(agent)
    except Refusal as refusal:
        yield Finding(refusal.code, "error", refusal.message)


def examine_state(agent: Agent) -> Iterator[Finding]:
    if not agent.can_run:
        state = agent.get_status_display().lower()
        yield Finding("not_runnable", "warning", f"It will not be woken while its status is “{state}”.")
    if wait := cool_down_of(agent):
        yield Finding("cooling_down", "warning", f"It rests until {wait.until:%Y-%m-%d %H:%M} UTC. {wait.reason}")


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
