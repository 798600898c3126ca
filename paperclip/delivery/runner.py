"""One delivery job, on a worker thread: claim, work, release."""

import logging
import uuid

from django.db import InterfaceError, OperationalError

from agents.models import Agent
from paperclip.delivery.checking import check_task
from paperclip.delivery.landing import land_queue
from paperclip.delivery.leases import Lease, NoSlot, claim, dispatch
from paperclip.delivery.pull_request_state import waiting_out_outages
from paperclip.delivery.work import Work, hold, ticket_of
from paperclip.lib.errors import Refusal
from paperclip.lib.jobs import shutting_down
from paperclip.secrets.keyring import Keyring
from paperclip.workspaces.progress import Stopped
from paperclip.workspaces.sources import Source
from tasks.models import Delivery, TaskBranch
from tasks.services import gates

logger = logging.getLogger(__name__)

# After this many in a row the check is probably the cause, as when it uses up the machine's memory.
MAX_LOST_LEASES = 3
DEAD_WORKERS = "dead workers"


def advance(task_id: uuid.UUID) -> bool:
    """Take the task through the gate that it is at. Return whether this worker got it."""
    if shutting_down.is_set() or not (lease := claim(task_id)):
        return False
    needs_slot = False
    try:
        work_on(lease)
    except NoSlot:
        needs_slot = True
    except Stopped:
        pass  # Whatever is still at its gate is taken up again.
    finally:
        lease.release(needs_slot=needs_slot)
    dispatch()
    return True


def work_on(lease: Lease) -> None:
    branches, source = [branch for branch in lease.branches if not hold_if_fatal(branch)], None
    if not branches:
        return
    first = branches[0]
    try:
        project = first.task.project
        source = Source.of(project) if project and project.has_workspace else None
        if not (source and (repository := source.repository())):
            pass_without_repository(branches)
            return
        mask_authors_secrets(source, branches)
        with waiting_out_outages(work := Work(lease, source, repository), branches):
            if first.task.delivery == Delivery.CHECKS:
                check_task(work, first)
            else:
                land_queue(work, branches)
    except (Stopped, NoSlot, OperationalError, InterfaceError):
        raise
    except Refusal as refusal:
        hold(branches, source.mask.apply(refusal.message) if source else refusal.message)
    except Exception as error:
        logger.exception("Could not deliver %s", first.task.identifier)
        hold(branches, f"Paperclip failed on it ({type(error).__name__}). The worker's log has the details.")


def mask_authors_secrets(source: Source, branches: list[TaskBranch]) -> None:
    """An agent may have committed a key of its own, which the diff or the check's output would then show."""
    authors = {branch.task.assignee_agent_id for branch in branches if branch.task.assignee_agent_id}
    for agent in Agent.objects.filter(id__in=authors):
        source.mask.extend(Keyring(agent).mask(""))


def hold_if_fatal(branch: TaskBranch) -> bool:
    if branch.lost_leases < MAX_LOST_LEASES and branch.trouble != DEAD_WORKERS:
        return False
    reason = f"Its worker died {MAX_LOST_LEASES} times in a row while it had this task. To try again, answer here."
    gates.hold(ticket_of(branch), reason, DEAD_WORKERS)
    return True


def pass_without_repository(branches: list[TaskBranch]) -> None:
    """The project is a plain folder, or has no workspace any more."""
    for branch in branches:
        if branch.head and not branch.landed_at:
            hold([branch], f"Its work is on {branch.name}, but its project no longer has that repository.")
        elif (project := branch.task.project) and project.has_workspace and project.check_command.strip():
            hold([branch], "Its check cannot run, because git does not track the project's folder. Remove the check.")
        else:
            gates.pass_checks(ticket_of(branch), has_changes=False)
