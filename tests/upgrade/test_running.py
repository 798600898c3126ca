"""What a release set up still runs under the present code."""

import hmac

import pytest

from tests.adapters.repository import shell
from tests.end_to_end.company import eventually
from tests.upgrade.launched import PLAIN_VALUE, SECRETS, write_coder
from tests.world import ok

pytestmark = pytest.mark.upgrade

LOOKING = "git log --format=%s; git branch --show-current; git status --porcelain; cat app/feature app/notes app/draft"
COMMIT_THE_SECOND_TIME = "if [ -e .git/looked ]; then git add -A; git commit -qm 'Add the rest'; fi; touch .git/looked"


def printed(office, run):
    assert run["status"] == "succeeded", run
    return office.output(run).strip().splitlines()


def test_a_run_finds_the_commit_and_the_uncommitted_work(stored, office):
    task = office.find("code")
    write_coder(stored.scratch, task, f"{LOOKING}; {COMMIT_THE_SECOND_TIME}", "done")
    run = office.run_caused_by("coder", lambda: office.post(f"/issues/{task['id']}/comments", body="Carry on."))
    assert printed(office, run) == [
        *["Add the feature", "Start", f"paperclip/{task['identifier']}", " M app/notes", "?? app/draft"],
        *["committed", "one", "modified", "untracked", "Working."],
    ]

    assert office.wait_for_status(task, "done")["delivery"] == "on_branch"
    [returned] = [comment["body"] for comment in office.comments(task) if "are not committed" in comment["body"]]
    assert all(name in returned for name in ("app/draft", "app/notes"))
    files = " ".join(f"paperclip/{task['identifier']}:app/{name}" for name in ("feature", "notes", "draft"))
    published = shell(stored.scratch / "repository", f"git show {files}")
    assert published.split() == ["committed", "one", "modified", "untracked"]


def test_a_run_has_its_secrets_its_skill_and_its_workspace(office):
    values = [value[::-1] for value in (*SECRETS, PLAIN_VALUE)]
    assert printed(office, office.wake("keeper")) == [*values, "Oldest first.", "I was here.", "I was here."]


def test_the_tutorials_agent_finishes_a_task(office):
    task = office.wait_for_status(office.task("Buy an oven", "baker"), "blocked")
    office.post(f"/issues/{task['id']}/comments", body="Up to 2,000 dollars.")
    office.wait_for_status(task, "done")
    assert office.comments(task)[-1]["body"] == "Finished."
    eventually(lambda: office.get(f"{{C}}/costs/summary?issueId={task['id']}")["costCents"], lambda cents: cents == 50)


@pytest.mark.parametrize("name", ["other-plain", "other-cli"])
def test_another_packages_adapter_runs(office, name):
    assert printed(office, office.wake(name)) == ["Hello."]


def test_the_channel_is_sent_to(office, endpoint):
    [channel] = office.get("{C}/notification-channels")
    earlier = len(endpoint.received)
    office.post(f"/notification-channels/{channel['id']}/test")
    assert any("message" in body for body in endpoint.received[earlier:])


def test_the_webhook_signs_with_its_old_secret(stored, office, endpoint):
    [webhook] = office.get("{C}/webhooks")
    office.post(f"/webhooks/{webhook['id']}/test")
    headers, body = [request for request in endpoint.requests if request[0]["X-Paperclip-Event"] == "test"][-1]
    signed = headers["X-Paperclip-Timestamp"].encode() + b"." + body
    digest = hmac.new(stored.webhook_secret.encode(), signed, "sha256").hexdigest()
    assert headers["X-Paperclip-Signature"] == f"sha256={digest}"


def test_the_routine_fires_with_its_old_secret(stored, office):
    address = f"/api/routine-triggers/public/{stored.trigger['publicId']}/fire"
    headers = {"Authorization": f"Bearer {stored.trigger['webhookSecret']}"}
    ok(office.client.post(address, json={"day": "Friday"}, headers=headers))
    assert office.inbox("reporter") == {"Report Monday": "start", "Report Friday": "start"}
