import uuid

from django.db.models import QuerySet

from agents.actor import Actor
from agents.models import MemberRole, Run
from paperclip.lib.errors import Forbidden

REMEDIES = {
    "readPaths": "Add it to “Readable paths” (readPaths).",
    "writePaths": "Add it to “Writable paths” (writePaths).",
    "allowedDomains": "Add it to “Allowed domains” (allowedDomains).",
    "networkAccess": "Turn on “Whole network” (networkAccess).",
}


def visible_runs(actor: Actor) -> QuerySet[Run]:
    """A run's context, error and output can quote tasks and decisions that a peer may not read."""
    runs = actor.scope(Run.objects.all())
    return runs if actor.has_full_access else runs.filter(agent_id__in=actor.require_agent().subtree_ids())


def inspectable_run(actor: Actor, run_id: uuid.UUID) -> Run:
    run = actor.get(Run, run_id)
    actor.require_role(run.company_id, MemberRole.MEMBER, "read a run's output")
    if not actor.has_full_access and not visible_runs(actor).filter(id=run_id).exists():
        raise Forbidden("not_visible", "You can look into your own runs and your reports' runs only.")
    return run


def refusal_lines(run: Run) -> list[tuple[str, str]]:
    """Return each thing that the run's sandbox refused, with how to allow it."""
    return [(one["value"] or "A connection without the proxy", REMEDIES[one["setting"]]) for one in run.refusals]
