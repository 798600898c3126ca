import itertools
import re
from pathlib import Path

import pytest

from paperclip.adapters.run_log import log_entries
from paperclip.heartbeats.runner import execute_run
from paperclip.skills.services import create_skill, update_skill
from tests.adapters.standin import StandIn, succeeds
from tests.pages.support import Member
from tests.transfer.support import bring_in, package, page, said
from tests.world import ok


@pytest.fixture
def skill(world):
    fields = {"name": "Proofing", "description": "When dough must rise.", "body": "Wait an hour."}
    files = {"scripts/timer": b"#!/bin/sh\necho ding"}
    return create_skill(actor=world.actor, company_id=world.company.id, files=files, **fields)


def give(world, skill, *agents):
    update_skill(actor=world.actor, skill_id=skill.id, agents=agents)


def test_agents_get_the_skills_that_they_list(world):
    files = {
        "agents/baker/AGENTS.md": page(skills=["shop/local/proofing", "icing", "paperclipai/paperclip/paperclip"]),
        "agents/clerk/AGENTS.md": "",
        "skills/shop/proofing/SKILL.md": page("Wait.", name="Proofing", key="shop/local/proofing", license="MIT"),
        "skills/shop/proofing/references/AGENTS.md": "Not an agent.",
        "skills/own/SKILL.md": page(key="paperclipai/paperclip/paperclip"),
    }
    report = bring_in(world, package(files))
    skill = report.company.skills.get()
    assert (skill.agents.get().name, skill.header, report.counts["agent"]) == ("baker", {"license": "MIT"}, 2)
    assert skill.files.get().path == "references/AGENTS.md"
    assert "“icing” is not in this import" in said(report, "agent baker")


def test_a_model_is_told_where_its_skills_are_and_may_read_there(world, skill, tmp_path):
    ada = StandIn(world, tmp_path / "Ada", "claude_local", {})
    give(world, skill, ada.agent)
    ada.run(succeeds())
    [start] = ada.starts
    file = Path(re.search(r"- Proofing: When dough must rise\. \((.+)\)", start.prompt)[1])
    assert "Wait an hour." in file.read_text()
    assert "Wait an hour." not in start.prompt
    assert ("--add-dir", str(file.parents[1])) in itertools.pairwise(start.arguments)
    give(world, skill)
    ada.run(succeeds())
    assert "Proofing" not in ada.starts[0].prompt


def test_a_process_can_run_a_skills_script(world, skill, tmp_path):
    config = {"command": "sh", "args": ["-c", '"$PAPERCLIP_SKILLS_DIR"/proofing/scripts/timer']}
    worker = StandIn(world, tmp_path / "Worker", "process", config)
    give(world, skill, worker.agent)
    execute_run(admitted := worker.admit())
    assert "ding" in "".join(entry["chunk"] for entry in log_entries(admitted.run))


def test_any_agent_can_fetch_its_skills(world, other_world, skill):
    give(world, skill, world.backend)
    [own] = ok(world.run(world.backend).get("/agents/me/skills"))
    assert list(own["files"]) == ["SKILL.md", "scripts/timer"]
    assert ok(world.run(world.frontend).get("/agents/me/skills")) == []
    assert ok(world.board.get("{C}/skills"))[0]["agentIds"] == [str(world.backend.id)]
    assert ok(world.board.get(f"{{C}}/skills/{skill.id}")) == own
    assert other_world.board.get(f"{{C}}/skills/{skill.id}").status_code == 404


def test_the_board_edits_a_skill_in_the_admin(world, other_world, skill):
    board, url = Member(world.user), f"/admin/skills/skill/{skill.id}/change/"
    board.submit(url, {"body": "Wait two.", "agents": [str(world.cto.id)]}, name="Proofing")
    skill.refresh_from_db()
    assert (skill.body, skill.agents.get()) == ("Wait two.", world.cto)
    board.submit(url, {"agents": [str(other_world.cto.id)]}, name="Proofing")
    assert skill.agents.get() == world.cto
