"""What people and agents can ask of heartbeats: wake, open, finish and cancel."""

import uuid

from agents.actor import Actor, require_live_run, service
from agents.models import LIVE_STATUSES, Agent, MemberRole, Run, RunStatus, Wake, WakeSource
from agents.outcome import Outcome
from agents.services.activity import record
from agents.services.runs import lock_run
from paperclip.adapters.run_log import append_log
from paperclip.adapters.workers import LaunchRefusals
from paperclip.heartbeats.admission import Admitted, Refused, admit
from paperclip.heartbeats.outcome import reported_outcome
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.errors import Conflict, Forbidden, Invalid
from paperclip.lib.jobs import send_job
from paperclip.sandbox.support import NO_SANDBOX
from tasks.queries.links import join_identifiers
from tasks.queries.lookup import read_task
from tasks.services.run_ending import silent_tasks

# With these reasons a wake is refused and rolled back. With any other reason it stays pending.
FINAL_REFUSALS = ("agent_not_runnable", "company_not_active")


@in_transaction
def wake_now(*, actor: Actor, agent_id: uuid.UUID, reason: str = "", task_ref: str = "") -> Run | Refused:
    """The Board's wake runs even with an empty inbox. An agent's own, sent from outside a run, does not."""
    agent = actor.needing(MemberRole.MEMBER).get(Agent, agent_id)
    if actor.agent and actor.agent.id != agent.id:
        raise Forbidden("not_you", "You can wake only yourself. Mention an agent in a comment to reach it.")
    if actor.run:
        require_live_run(actor)
        return Refused("already_running", "You are in a run now. Remaining work starts the next by itself.")
    task = read_task(actor, task_ref) if task_ref else None
    if task and task.company_id != agent.company_id:
        raise Invalid("unknown_reference", "That task is not in this agent's company.")
    by_board = actor.agent is None
    Wake.objects.create(
        agent=agent,
        source=WakeSource.ON_DEMAND,
        reason=reason or "manual",
        task_id=task.id if task else None,
        is_manual=by_board and not agent.is_external,
        is_event=by_board,
    )
    no_sandbox = agent.can_run and LaunchRefusals().of(agent)
    admission = Refused(NO_SANDBOX, no_sandbox) if no_sandbox else admit(agent.id, queue=True)
    if isinstance(admission, Refused) and admission.reason in FINAL_REFUSALS:
        raise Conflict(admission.reason, admission.message.strip())
    record(actor, "agent.woken", agent, note=reason)
    if isinstance(admission, Refused):
        return admission
    send_job("heartbeats.run", admission.run.id, agent.worker_queue)
    return admission.run


def open_own_run(*, actor: Actor) -> Admitted:
    """Open a run for an agent with its own schedule.

    It is not one transaction, so that a refusal still counts the skip.
    """
    agent = actor.require_agent()
    self_wake = Wake(agent=agent, source=WakeSource.ON_DEMAND, reason="self_scheduled", is_event=False)
    admission = admit(agent.id, self_wake=self_wake)
    if isinstance(admission, Refused):
        raise Conflict(admission.reason, admission.message.strip())
    return admission


@in_transaction
def finish_run(
    *, actor: Actor, run_id: uuid.UUID, status: str = RunStatus.SUCCEEDED, error: str = "", summary: str = ""
) -> Run:
    run = actor.get(Run, run_id)
    if run.agent_id != actor.require_agent().id:
        raise Forbidden("not_you", "You can finish only your own run.")
    run = lock_run(run)
    if not run.may_write:
        raise Conflict("run_ended", "This run has already ended.", retry=False)
    if status == RunStatus.SUCCEEDED and (silent := silent_tasks(run)):
        raise Invalid(
            "comment_required",
            f"Comment on {join_identifiers(silent)} before you finish: say where the work stands.",
            issueIds=[task.id for task in silent],
        )
    # An HTTP agent may finish before its 202 has made the run remote. Any other worker is writing the log itself.
    if summary and (run.remote or run.agent.adapter_type == "http"):
        append_log(run, "stdout", summary)
    return settle(run, reported_outcome(status, error), process_gone=False)


@service
def cancel_run(*, actor: Actor, run_id: uuid.UUID) -> Run:
    run = actor.get(Run, run_id)
    actor.require_board("cancel a run")
    run = lock_run(run)
    if run.has_ended:
        return run
    record(actor, "heartbeat.cancelled", run, name=f"{run.agent}'s run")
    return settle(run, Outcome(RunStatus.CANCELLED, "cancelled", f"Cancelled by {actor.name}."), process_gone=False)


def cancel_live_run(agent_id: uuid.UUID, reason: str) -> None:
    """Cancel the agent's live run. Its writes are refused once this commits, and its worker then stops the process."""
    lock_row(Agent, agent_id)
    for run in Run.objects.filter(agent_id=agent_id, lease_expires_at__isnull=False, status__in=LIVE_STATUSES):
        settle(run, Outcome(RunStatus.CANCELLED, "cancelled", reason), process_gone=False)
