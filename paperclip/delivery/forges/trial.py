"""Says whether pull requests can work with a project's settings."""

from collections.abc import Iterator

from goals.models import Land, Project
from paperclip.delivery.forges.api import Unavailable
from paperclip.delivery.forges.discovery import forge_of, reading_replies
from paperclip.lib.errors import Refusal
from paperclip.lib.findings import Finding
from paperclip.workspaces.sources import Source

ANSWER_SEC = 4


def examine_forge(project: Project) -> Iterator[Finding]:
    """This changes nothing, so it cannot show that a token which may read pull requests may also open them."""
    if project.land != Land.PULL_REQUEST:
        return
    try:
        if not (repository := Source.of(project).repository()):
            return
        with reading_replies():
            forge = forge_of(repository, ANSWER_SEC)
            forge.require_rights()
            blind_spot = forge.blind_spot()
    except Refusal as refusal:
        yield Finding("pull_requests", "error", f"Pull requests cannot work. {refusal.message}")
    except Unavailable as error:
        yield Finding("pull_requests", "warning", f"Pull requests were not tried. {error}")
    else:
        found = f"It has the API of {forge.name}, and the token can read its pull requests. {blind_spot}"
        yield Finding("pull_requests", "warning" if blind_spot else "ok", found.strip())
