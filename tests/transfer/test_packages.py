import hashlib
import uuid
from datetime import UTC, datetime

import pytest

from agents.models import Company, Notice, Wake
from paperclip.company.services.agents import resume_agent
from paperclip.secrets.keyring import Keyring
from tasks.queries.search import matching
from tests.transfer.support import assert_rules_hold, bring_in, managers, package, page, row_counts, said
from tests.world import ok, refused

BAKER = {"agents/baker/AGENTS.md": page("Bake.", name="Baker")}


def with_tasks(world, files=None, **tasks):
    """Each task is assigned to the baker unless it says otherwise."""
    pages = {f"tasks/{key}/TASK.md": page(name=key, assignee=task.pop("to", "baker")) for key, task in tasks.items()}
    report = bring_in(world, package(BAKER | pages | (files or {}), tasks=tasks))
    assert_rules_hold(report.company)
    return report, {task.title: task for task in report.company.tasks.all()}


def test_a_package_becomes_a_company_that_is_at_rest(world):
    files = BAKER | {
        "COMPANY.md": page("Since 1920.", name="Bakery", goals=["Sell out by noon"], license="MIT"),
        "agents/ceo/AGENTS.md": page("Lead. See TOOLS.md.", name="Chief"),
        "agents/ceo/TOOLS.md": "An oven.",
        "projects/bread/PROJECT.md": page(name="Bread", owner="baker"),
        "projects/bread/tasks/knead/TASK.md": page("Ten minutes.", name="Knead", assignee="Baker"),
        "tasks/open-up/TASK.md": page(name="Open up", assignee="baker", recurring=True),
        "logo.png": b"\x89PNG",
    }
    adapter = {"type": "process", "config": {"command": "bake", "args": ["--hot oven"], "flavour": "rye"}}
    triggers = [{"kind": "schedule", "cronExpression": "0 6 * * *", "timezone": "Europe/Paris"}]
    report = bring_in(
        world, package(files, agents={"baker": {"adapter": adapter}}, routines={"open-up": {"triggers": triggers}})
    )
    company = report.company
    assert report.summary == "2 agents, 1 goal, 1 project, 1 task, 1 routine"
    assert {(agent.status, agent.pause_reason) for agent in company.agents.all()} == {("paused", "import")}
    assert company.agents.get(role="ceo").instructions == "Lead. See TOOLS.md.\n\n# TOOLS.md\n\nAn oven."
    task, routine = company.tasks.get(), company.routines.get()
    assert (task.status, task.project.name, task.goal.title) == ("todo", "Bread", "Sell out by noon")
    assert list(matching(company.tasks.all(), "minutes")) == [task]
    assert (routine.status, routine.triggers.get().timezone) == ("paused", "Europe/Paris")
    assert (Wake.objects.count(), Notice.objects.count()) == (0, 0)
    assert "command bake; args '--hot oven'" in said(report, "agent baker")
    assert "“adapter.config.flavour” was not" in said(report, "agent baker")
    assert "“license” was not" in said(report, "company")
    assert said(report, "logo.png")


def test_a_preview_reports_the_same_and_changes_nothing(world):
    files, before = package(BAKER | {"tasks/a/TASK.md": page(assignee="ghost")}), row_counts()
    preview = bring_in(world, files, is_preview=True)
    assert row_counts() == before
    real = bring_in(world, files)
    assert (preview.counts, preview.notes.all()) == (real.counts, real.notes.all())


def test_statuses_are_brought_under_our_rules(world):
    report, tasks = with_tasks(
        world,
        held={"status": "in_progress"},
        nobodys={"status": "todo", "to": None},
        stuck={"status": "blocked"},
        waiting={"status": "blocked", "blockedBy": ["held"]},
        queued={"status": "todo", "blockedBy": ["held"]},
        reviewed={"status": "in_review"},
        finished={"status": "done"},
        loose={"status": "todo", "parent": "finished"},
        odd={"status": "someday", "priority": "urgent"},
    )
    assert {title: (task.status, task.waiting_on) for title, task in tasks.items()} == {
        "held": ("todo", "agent"),
        "nobodys": ("backlog", "board"),
        "stuck": ("blocked", "board"),
        "waiting": ("blocked", "tasks"),
        "queued": ("todo", "tasks"),
        "reviewed": ("in_review", "board"),
        "finished": ("done", ""),
        "loose": ("todo", "agent"),
        "odd": ("todo", "agent"),
    }
    reported = {title for title in tasks if said(report, f"task {title}")}
    assert reported == {"held", "nobodys", "stuck", "reviewed", "loose", "odd"}
    assert Notice.objects.count() == 0


def test_loops_are_cut_and_reported(world):
    report, _ = with_tasks(world, a={"parent": "b"}, b={"parent": "a"}, c={"blockedBy": ["d"]}, d={"blockedBy": ["c"]})
    assert "one of its own subtasks" in said(report, "task a") + said(report, "task b")
    assert "wait on itself" in said(report, "task c") + said(report, "task d")


def test_numbers_times_and_authors_are_kept(world):
    then = "2025-03-04T05:06:07.000Z"
    comments = [
        {"body": "Rising.", "authorType": "agent", "authorAgentSlug": "baker", "createdAt": then},
        {"body": "Good.", "authorType": "user"},
        {"body": "Mine.", "authorType": "agent"},
    ]
    old = {"identifier": "BAK-41", "status": "done", "createdAt": then, "updatedAt": then, "comments": comments}
    report, tasks = with_tasks(world, old=old, child={"status": "done", "parent": "old"}, twin={"identifier": "BAK-41"})
    task, moment = tasks["old"], datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
    assert (task.identifier, task.created_at, task.updated_at, task.completed_at) == ("BAK-41", *[moment] * 3)
    first, second, third = task.comments.order_by("number")
    assert (first.agent.name, first.created_at, second.user) == ("Baker", moment, world.user)
    assert (third.actor_type, third.body) == ("system", "A former agent wrote:\n\nMine.")
    assert ok(world.board.post(f"/companies/{report.company.id}/issues", title="Next"))["identifier"] == "BAK-44"


def test_a_taken_prefix_changes_and_the_numbers_stay(world):
    report, tasks = with_tasks(world, a={"identifier": "ACME-7"})
    assert tasks["a"].identifier == "BAK-7"
    assert "ACME is taken" in said(report, "company")


def test_a_package_cannot_speak_for_another_person(world, other_world):
    _, tasks = with_tasks(world, a={"comments": [{"body": "Approved.", "authorName": other_world.user.username}]})
    assert tasks["a"].comments.get().actor_type == "system"


def test_an_image_in_a_brief_becomes_an_attachment(world):
    image, asset_id = b"\x89PNG", str(uuid.uuid4())
    digest = hashlib.sha256(image).hexdigest()
    files = {"tasks/a/TASK.md": page(f"![](/api/assets/{asset_id}/content)"), f"blobs/{digest}": image}
    assets = [{"assetId": asset_id, "sha256": digest, "originalFilename": "loaf.png"}]
    task = bring_in(world, package(files, embeddedAssets=assets)).company.tasks.get()
    assert task.description == f"![]({task.attachments.get().get_absolute_url()})"


def test_the_board_gets_one_reminder_for_paused_agents_and_no_notice_per_task(world, clock):
    report, tasks = with_tasks(world, **{f"t{number}": {} for number in range(5)})
    clock.pass_deadline(1900)
    assert set(report.company.tasks.values_list("waiting_reason", "waiting_on")) == {("stalled", "board")}
    clock.pass_deadline(86_500)
    assert list(Notice.objects.values_list("title", flat=True)) == ["Still waiting on you: 5 tasks"]
    baker = resume_agent(actor=world.actor, agent_id=report.company.agents.get().id)
    assert world.finish(baker, tasks["t0"])["status"] == "done"


def test_nested_teams_fill_in_missing_managers(world):
    def agent(key):
        return f"../../agents/{key}/AGENTS.md"

    files = {f"agents/{key}/AGENTS.md": "No front matter." for key in ("boss", "head", "cook", "porter")} | {
        "agents/free/AGENTS.md": page(reportsTo=None),
        "teams/all/TEAM.md": page(manager=agent("boss"), includes=["../kitchen/TEAM.md", agent("free")]),
        "teams/kitchen/TEAM.md": page(manager=agent("head"), includes=[agent("cook"), "../sink/TEAM.md"]),
        "teams/sink/TEAM.md": page(includes=[agent("porter"), "../kitchen/TEAM.md"]),
    }
    expected = {"boss": None, "free": None, "head": "boss", "cook": "head", "porter": "head"}
    assert managers(bring_in(world, package(files)).company) == expected


def test_a_slug_means_the_nearest_agent_of_that_name(world):
    files = {}
    for team in ("east", "west"):
        files[f"teams/{team}/agents/lead/AGENTS.md"] = page(name=f"{team} lead")
        files[f"teams/{team}/agents/hand/AGENTS.md"] = page(name=f"{team} hand", reportsTo="lead")
    found = managers(bring_in(world, package(files)).company)
    assert (found["east hand"], found["west hand"]) == ("east lead", "west lead")


def test_167_agents_in_any_order_with_faults(world):
    files = {f"agents/a{n}/AGENTS.md": page(name=f"A{n}", reportsTo=f"a{163 - (163 - n) // 4}") for n in range(163)}
    files |= {
        "agents/a163/AGENTS.md": page(name="A163", role="wizard"),
        "agents/lost/AGENTS.md": page(name="Twin", reportsTo="nobody"),
        "agents/x/AGENTS.md": page(name="Twin", reportsTo="y"),
        "agents/y/AGENTS.md": page(reportsTo="x"),
    }
    report = bring_in(world, package(files, agents={"y": {"adapter": {"type": "cursor"}}, "gone": {"role": "qa"}}))
    assert report.company.agents.filter(status="paused").count() == 167
    assert managers(report.company)["A0"] == "A123"
    assert_rules_hold(report.company)
    expected = {
        "a163": "“role” was left out",
        "lost": "not in the package",
        "y": "circle",
        "x": "Twin 2",
        "gone": "no file",
    }
    assert [key for key, words in expected.items() if words not in said(report, f"agent {key}")] == []
    assert report.company.agents.get(name="y").is_external


@pytest.mark.parametrize("title", ["Use when: it rains", "Fix bug #12", "No", "10:30", "[Draft] Rye", "`proof` it"])
def test_front_matter_as_people_write_it(world, title):
    text = f"\N{BYTE ORDER MARK}---\r\nname: {title}\r\n---\r\nOne\r\n---\r\nTwo"
    task = bring_in(world, package({"tasks/a/TASK.md": text})).company.tasks.get()
    assert (task.title, task.description) == (title, "One\n---\nTwo")


def test_strings_as_the_reference_writes_them(world):
    settings = 'tasks:\n  a:\n    comments:\n      -\n        body: "one\u2028 two\x85\x7f\\n😀"\n'
    report = bring_in(world, package({"tasks/a/TASK.md": "", ".paperclip.yaml": settings}))
    assert report.company.tasks.get().comments.get().body == "one\u2028 two\x85\x7f\n😀"


@pytest.mark.parametrize(
    ("rule", "crons"),
    [
        ({"frequency": "weekly", "weekdays": ["monday", "friday"], "time": {"hour": 9}}, ["0 9 * * mon,fri"]),
        ({"frequency": "daily", "time": {"hour": 0, "minute": 5}}, ["5 0 * * *"]),
        ({"frequency": "weekly", "interval": 2, "weekdays": ["monday"], "time": {"hour": 9}}, []),
    ],
)
def test_a_schedule_in_words(world, rule, crons):
    report = bring_in(world, package({"tasks/a/TASK.md": page(schedule={"recurrence": rule})}))
    assert [trigger.cron_expression for trigger in report.company.routines.get().triggers.all()] == crons
    assert ("Add a trigger" in said(report, "routine a")) == (not crons)


def test_the_api_imports_with_supplied_secrets(world):
    env = {"TOKEN": {"kind": "secret"}, "SHOP": {"kind": "plain", "default": "north"}, "PIN": {"kind": "secret"}}
    files = package(BAKER, agents={"baker": {"inputs": {"env": env}}})
    body = {"source": {"type": "inline", "files": files}, "secretValues": {"TOKEN": "a-long-token"}}
    preview = ok(world.board.post("/companies/import/preview", **body))
    assert (preview["company"]["id"], Company.objects.count()) == (None, 1)
    made = ok(world.board.post("/companies/import", **body, target={"mode": "new_company", "newCompanyName": "Mill"}))
    [agent] = Company.objects.get(id=made["company"]["id"], name="Mill").agents.all()
    assert made["agents"] == [{"slug": "baker", "id": str(agent.id), "name": "Baker", "action": "created"}]
    assert Keyring(agent).values("env") == {"TOKEN": "a-long-token", "SHOP": "north"}
    assert any("no value for PIN" in warning for warning in made["warnings"])


def test_the_api_refuses_what_it_does_not_do(world):
    source = {"files": package()}
    existing = {"mode": "existing_company", "companyId": str(world.company.id)}
    assert refused(world.board.post("/companies/import", source=source, target=existing)) == (422, "unsupported_target")
    assert refused(world.board.post("/companies/import", source={"type": "github"})) == (422, "unsupported_source")
    assert refused(world.board.post("/companies/import", source=source | {"expectedFileCount": 9}))[0] == 422
    ceo = world.run(world.ceo)
    assert refused(ceo.post("/companies/import", source=source)) == (403, "board_only")
    assert refused(ceo.post("{C}/export")) == (403, "board_only")
