import io
import json
import re
import tracemalloc

import pytest
from django.core.files.base import ContentFile

from paperclip.skills.services import create_skill
from paperclip.transfer import api
from paperclip.transfer.exporting import tasks, writer
from paperclip.transfer.exporting.company import export_company
from paperclip.transfer.packages import parsing
from paperclip.transfer.packages.files import read_archive
from tasks.models import Dependency, Task
from tasks.services.attachments import attach_file
from tests.transfer.support import assert_rules_hold, bring_in, managers, said
from tests.transfer.test_csv import load
from tests.world import id_of, ok, refused

AWKWARD = 'Lỗi: "yes" #1\n\n---\n  - null\u2028 😀'


def furnish(world):
    board = world.board
    world.configure(requireReview=False, budgetMonthlyCents=9900, timezone="Asia/Tokyo", digestTime=None, maxReturns=4)
    top = world.goal("No", level="company", status="active", ownerAgentId=id_of(world.ceo))
    goal = world.goal("Below", parentId=top["id"], description=AWKWARD)
    project = ok(board.post("{C}/projects", name="Site", goalIds=[goal["id"]], targetDate="2030-01-02"))
    label = ok(board.post("{C}/labels", name="Bug", color="#ff0000"))
    reviewers = [{"type": "agent", "agentId": id_of(world.cmo)}, {"type": "user", "userId": str(world.user.id)}]
    policy = {"stages": [{"type": "approval", "participants": reviewers}]}
    task = world.task(world.backend, description=AWKWARD, projectId=project["id"], executionPolicy=policy)
    ok(board.edit(task, labelIds=[label["id"]], billingCode="007", priority="high"))
    file = attach_file(actor=world.actor, task=Task.objects.get(id=task["id"]), file=ContentFile(b"\0\xff", "a.bin"))
    ok(
        board.post(
            f"/issues/{task['id']}/comments", body=f"[It]({file.get_absolute_url()})", attachmentIds=[id_of(file)]
        )
    )
    first = ok(board.call("put", f"/issues/{task['id']}/documents/plan", {"body": "One", "title": "Plan"}))
    ok(
        board.call(
            "put",
            f"/issues/{task['id']}/documents/plan",
            {"body": AWKWARD, "baseRevisionId": first["latestRevisionId"]},
        )
    )
    ok(board.post(f"/issues/{task['id']}/work-products", type="pull_request", provider="git", title="The fix"))
    child = world.task(world.frontend, parentId=task["id"])
    world.task(offeredToAgentIds=[id_of(world.cto), id_of(world.cmo)], blockedByIssueIds=[child["id"]])
    ok(board.edit(world.task(assigneeUserId=str(world.user.id)), goalId=None))
    world.blocked(world.frontend)
    world.finish(world.cmo, world.task(world.cmo), "in_review")
    world.finish(world.designer, world.task(world.designer))
    ok(board.post(f"/agents/{world.designer.id}/terminate"))
    routine = {
        "assigneeAgentId": id_of(world.cto),
        "goalId": goal["id"],
        "parentIssueId": task["id"],
        "status": "paused",
    }
    routine = ok(
        board.post("{C}/routines", title="Report", variables=[{"name": "day", "defaultValue": "1"}], **routine)
    )
    ok(board.post(f"/routines/{routine['id']}/triggers", kind="schedule", cronExpression="0 9 * * 1", enabled=False))
    ok(board.post(f"/routines/{routine['id']}/triggers", kind="webhook", signingMode="github_hmac"))
    config, heartbeat = {"command": "run", "args": ["1", ""]}, {"enabled": False, "cron": "0 * * * *"}
    ok(
        board.patch(
            f"/agents/{world.cto.id}",
            adapterConfig=config,
            runtimeConfig={"heartbeat": heartbeat},
            instructions=AWKWARD,
            budgetMonthlyCents=500,
        )
    )
    files = {"bin/x": b"\xff\0", "notes.md": "é".encode()}
    create_skill(
        actor=world.actor, company_id=world.company.id, name="Tests", body=AWKWARD, agents=[world.cto], files=files
    )


def exported(world, company, **options):
    export_company(actor=world.actor, company_id=company.id).write_zip(archive := io.BytesIO(), **options)
    return archive


def contents(company, archive):
    """Without what an import must change: the prefix, and the ids of files."""

    def neutral(content):
        text = re.sub(rf"(?i)\b{company.task_prefix}(?=-\d)|(?<=issuePrefix: )\w+", "X", content)
        return re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID", text)

    return {neutral(path): neutral(member.read().decode("latin-1")) for path, member in read_archive(archive).items()}


@pytest.mark.parametrize("batch", [1, 500])
def test_an_export_imports_back_whole(world, monkeypatch, batch):
    monkeypatch.setattr(tasks, "TASKS_PER_BATCH", batch)
    furnish(world)
    archive = exported(world, world.company)
    report = bring_in(world, archive)
    copy = report.company
    again, before = contents(copy, exported(world, copy)), contents(world.company, archive)
    assert again.keys() == before.keys()
    for path, text in before.items():
        assert again[path].splitlines() == text.splitlines()
    assert not [remark for remark in report.notes.all() if "left out" in remark.message or "carried" in remark.message]
    assert_rules_hold(copy)

    # Equal exports would also be equal in what both leave out.
    task, copy = copy.tasks.get(number=1), type(copy).objects.get(id=copy.id)
    assert (copy.budget_monthly_micros, copy.digest_time, copy.max_returns) == (99_000_000, None, 4)
    assert managers(copy) == managers(world.company)
    assert (task.description, task.billing_code, task.goal.parent.title) == (AWKWARD, "007", "No")
    [stage] = task.execution_policy["stages"]
    assert [one["agentId"] or one["userId"] for one in stage["participants"]] == [
        id_of(copy.agents.get(name="CMO")),
        str(world.user.id),
    ]
    assert [revision.body for revision in task.documents.get().revisions.order_by("number")] == ["One", AWKWARD]
    file = task.attachments.get()
    assert file.comment.body == f"[It]({file.get_absolute_url()})"
    assert b"".join(world.board.get(file.get_absolute_url().removeprefix("/api")).streaming_content) == b"\0\xff"
    columns = (
        "number",
        "status",
        "assignee_agent__name",
        "assignee_user",
        "goal__title",
        "parent__number",
        "comment_count",
    )
    assert set(copy.tasks.values_list(*columns)) == set(world.company.tasks.values_list(*columns))
    assert (copy.routines.get().parent_task, Dependency.objects.get(task__company=copy).blocker.number) == (task, 2)
    assert copy.skills.get().agents.get().cron == "0 * * * *"


def test_an_export_holds_no_secret_and_its_json_imports(world):
    ok(world.board.post("{C}/secrets", name="Deploy", value="stored-secret-value"))
    env = {"DEPLOY": "${secret:deploy}", "API_KEY": "typed-key-value", "REGION": "plain-value"}
    ok(world.board.patch(f"/agents/{world.cto.id}", adapterConfig={"env": env, "args": ["--key=typed-key-value"]}))
    hook = {"headers": {"Authorization": "Bearer header-value"}, "signingSecret": "signing-secret-value"}
    ok(world.board.patch(f"/agents/{world.cmo.id}", adapterType="http", adapterConfig=hook))
    task = world.task(description="Use stored-secret-value.")
    ok(world.board.say(task, "Or header-value."))
    reply = ok(world.board.post("{C}/export"))
    text = json.dumps(reply)
    assert "-value" not in text
    assert any("env.API_KEY is not exported" in warning for warning in reply["warnings"])
    report = bring_in(world, io.BytesIO(text.encode()))
    assert "no value for DEPLOY" in said(report, "agent cto")
    assert report.company.tasks.get().description == "Use ***REDACTED***."


def test_parts_can_be_left_out_and_other_companies_are_hidden(world, other_world):
    world.task(world.cto)
    files = ok(world.board.post("{C}/export", include={"issues": False}))["files"]
    assert {path.partition("/")[0] for path in files} == {"COMPANY.md", ".paperclip.yaml", "agents"}
    assert other_world.board.post(f"/companies/{world.company.id}/export").status_code == 404


def test_a_secret_in_any_alphabet_is_taken_out_of_a_skills_files(world):
    ok(world.board.post("{C}/secrets", name="Door", value="mật khẩu cửa"))
    files = {"run": b"\xff " + "mật khẩu cửa".encode()}
    create_skill(actor=world.actor, company_id=world.company.id, name="Open", files=files)
    assert read_archive(exported(world, world.company))["skills/open/run"].read() == b"\xff ***REDACTED***"


def test_an_export_shows_progress_and_holds_one_batch_in_memory(world, monkeypatch):
    monkeypatch.setattr(tasks, "TASKS_PER_BATCH", 5)
    exported(world, world.company)  # whatever is loaded on first use
    load(world, "Title,Description\n" + f"Long,{'word ' * 10_000}\n" * 100)
    told = []
    tracemalloc.start()
    try:
        exported(world, world.company, progress=lambda *figures: told.append(figures))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert told[:20] == [("Exporting tasks", done, 100) for done in range(5, 101, 5)]
    assert peak < 100 * 50_000 / 2


def test_an_export_warns_if_its_settings_are_more_than_an_import_reads(world, monkeypatch):
    ok(world.board.say(world.task(), "Hello."))
    reply = ok(world.board.post("{C}/export"))
    limit = len(list(parsing.yaml.parse(reply["files"][".paperclip.yaml"])))
    for allowed, warnings in ((limit + 10, 0), (limit - 10, 1)):
        monkeypatch.setitem(writer.IMPORT_LIMITS, "values", allowed)
        assert len(ok(world.board.post("{C}/export"))["warnings"]) == warnings


def test_too_much_for_json_is_refused(world, monkeypatch):
    monkeypatch.setattr(api, "JSON_LIMIT", 1000)
    assert refused(world.board.post("{C}/export")) == (422, "export_too_large")
