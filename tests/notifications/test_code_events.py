"""What webhooks, notices and the digest say about a task's code."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Notice
from paperclip.notifications import digest
from tests.delivery.support import write
from tests.notifications.support import deliver_all
from tests.pages.code import in_review, shop
from tests.workspaces.conftest import own_data, repository  # noqa: F401
from tests.world import ok

pytestmark = pytest.mark.slow


@pytest.fixture
def team(world, repository):  # noqa: F811
    return shop(world, repository)


def test_a_check_and_a_landing_are_events(world, team, endpoint):
    ok(world.board.post("{C}/webhooks", url=endpoint.web_url, events=["issue.checked", "issue.landed"]))
    task = team.finish(write("app/a", "BROKEN"))
    team.work(task, write("app/a"))
    team.deliver()
    deliver_all()
    results = [(event["type"], event["code"]["check"]["status"]) for event in endpoint.received]
    assert results == [("issue.checked", "failed"), ("issue.checked", "passed"), ("issue.landed", "passed")]
    failed, _, landed = (event["code"] for event in endpoint.received)
    assert (failed["check"]["exitCode"], failed["check"]["commit"]) == (1, failed["head"])
    assert (landed["branch"], landed["target"], len(landed["commits"])) == ("paperclip/ACME-1", "main", 2)
    assert landed["landedCommit"] == team.git("rev-parse main")


def test_messages_say_what_there_is_to_review_and_where_work_ended(world, team):
    team.finish(write("app/a"))
    team.finish("true")
    in_review(team)
    notice, summary = Notice.objects.get(kind="review"), "2 files, +5 -2. Check passed."
    assert (notice.path, summary in notice.body) == ("/ACME/issues/ACME-3/changes", True)
    body = digest.compose(world.company, timezone.now() - timedelta(days=1))[1]
    assert [words for words in (summary, ": Landed on main.", ": No code changed.") if words not in body] == []
