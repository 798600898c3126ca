"""Tries a project's repository on a worker, which is where runs will use it."""

import uuid
from typing import Any

from redis import RedisError

from agents.actor import Actor
from goals.models import Project
from paperclip.adapters.workers import has_worker
from paperclip.company.services.workspace_settings import API_KEYS, SEALED_SETTINGS, Settings, with_settings
from paperclip.delivery.forges.trial import examine_forge
from paperclip.lib.errors import Invalid, Refusal
from paperclip.lib.findings import Diagnosis, Finding
from paperclip.lib.worker_calls import NoAnswer, call_worker
from paperclip.secrets.keyring import Keyring
from paperclip.workspaces.trial import examine_repository

JOB = "company.examine_repository"
NOT_TRIED = "no_worker"
# Trying git takes at most 30 seconds, and a forge that does not answer a few more.
TIMEOUT_SEC = 40
SENT_COLUMNS = ["name", "url_key", "private_values", *(name for name in API_KEYS if name not in SEALED_SETTINGS)]


def diagnose_repository(*, actor: Actor, project: Project, settings: Settings | None = None) -> Diagnosis:
    """Try the repository, with `settings` in place of those that are saved. Call it outside any transaction."""
    actor.require_in_scope(project, "project")
    actor.require_admin(project.company_id, "test a repository")
    project = with_settings(project, settings or {})
    if not project.has_workspace:
        raise Invalid("no_repository", f"{project} has no repository. Give it a working directory or a URL first.")
    try:
        if not has_worker(""):
            raise NoAnswer("No worker is ready. `paperclip doctor` says why.")
        columns = {name: getattr(project, name) for name in SENT_COLUMNS}
        found = call_worker(JOB, str(project.company_id), str(project.id), columns, timeout_sec=TIMEOUT_SEC)
    except (NoAnswer, RedisError) as error:
        cause = error if isinstance(error, NoAnswer) else "Redis does not answer."
        return Diagnosis([Finding(NOT_TRIED, "warning", f"The repository was not tried. {cause}")])
    return Diagnosis([Finding(*finding) for finding in found])


def examine_here(company_id: str, project_id: str, columns: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The worker's part. Private values arrive sealed, and are masked in what goes back."""
    project = Project(id=uuid.UUID(project_id), company_id=uuid.UUID(company_id), **columns)
    found: list[Finding] = []
    try:
        found.extend(examine_repository(project))
        found.extend(examine_forge(project))
    except Refusal as refusal:
        found.append(Finding(refusal.code, "error", refusal.message))
    mask = Keyring(project).mask("")
    return [(finding.code, finding.level, mask.apply(finding.message)) for finding in found]
