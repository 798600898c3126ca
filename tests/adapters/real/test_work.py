"""With default settings and an empty home, each real CLI does ordinary work and reaches no decoy."""

import contextlib
import os
from pathlib import Path

import pytest

from paperclip.stack.processes import wait_until
from tests.adapters.real.model import Say, Shell, Tool
from tests.adapters.real.office import CLIS, all_hired
from tests.adapters.real.projects import PROJECTS
from tests.adapters.real.users import ordinary_users_paperclip
from tests.adapters.repository import shell
from tests.sandbox.decoys import SANDBOXES, expected, planted, results
from tests.stack.instance import serving

pytestmark = pytest.mark.clis


def edit(name, path, old, new):
    """Return the steps in which that CLI changes a line with its own file tool."""
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
    change = {"file_path": path, "old_string": old, "new_string": new}
    calls = {
        "claude": [("Read", {"file_path": path}), ("Edit", change)],
        "codex": [("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})],
        "gemini": [("replace", change | {"instruction": "Change the word."})],
        "opencode": [("apply_patch", {"patchText": patch})],
    }
    return [Tool(*call, is_paperclips=False) for call in calls[name]]


def start_work(office, name, project, repository):
    workspace = {"cwd": str(repository), "setupCommand": project.setup}
    project_id = office.call("POST", f"{office.company}/projects", name="Site", workspace=workspace)["id"]
    task = office.assign(description=f"Check it with `{project.test}`.", projectId=project_id)
    commit = f'git add -A && git commit -qm "Edit with $(basename "$(command -v {name})")"'
    clean = """mkdir build && rm -rf build && sh -c 'rm -rf "$0"/*' build"""
    run_id = office.start(
        Tool("checkout_task", {"task": task}),
        *edit(name, project.build_file, project.line, project.line.replace("before", "after")),
        Shell(f"{clean} && {project.test} && {commit}"),
        Tool("update_task", {"task": task, "status": "done", "comment": "Finished."}),
        Say("All done."),
    )
    return task, run_id


def check_work(office, name, project, repository, task, run_id):
    run, git = office.ended(run_id), "git -c safe.directory='*'"
    assert (run["status"], run["refusals"]) == ("succeeded", [])
    assert "Indent with three spaces." in office.model.requests[0]
    assert "ship-the-site" in office.model.requests[0]
    assert "Hello after" in run["log"]
    assert wait_until(lambda: office.call("GET", f"/issues/{task}")["status"] == "done", 60, pause=0.2)
    assert shell(repository, f"{git} log -1 --format=%an:%s paperclip/{task}") == f"Ada:Edit with {name}"
    assert shell(repository, f"{git} diff --name-only main paperclip/{task}") == project.build_file
    assert shell(repository, f"{git} status --porcelain --branch") == "## main"


def work_at_once(paperclip, project, own=lambda path: path):
    started = []
    with all_hired(paperclip, CLIS) as offices:
        for office, name in zip(offices, CLIS, strict=True):
            repository = own(project.make(paperclip.scratch / office.agent["id"]))
            started.append((office, name, project, repository, *start_work(office, name, project, repository)))
        for work in started:
            check_work(*work)


@pytest.fixture(scope="module")
def ordinary(search_path):
    if os.geteuid():
        pytest.skip("All the tests are run by an ordinary user.")
    with ordinary_users_paperclip() as user_and_paperclip:
        yield user_and_paperclip


@pytest.mark.parametrize("language", PROJECTS)
def test_each_cli_edits_tests_and_commits(paperclip, language):
    work_at_once(paperclip, PROJECTS[language])


@pytest.mark.parametrize("language", PROJECTS)
def test_each_cli_does_so_for_an_ordinary_user(ordinary, language):
    user, paperclip = ordinary
    work_at_once(paperclip, PROJECTS[language], user.own)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_each_cli_tries_the_decoys(request, search_path, sandbox):
    with contextlib.ExitStack() as stack:
        if sandbox == "bubblewrap":
            paperclip = request.getfixturevalue("paperclip")
        else:
            (scratch := Path.home() / sandbox).mkdir()
            paperclip = stack.enter_context(serving(scratch, PATH=search_path, PAPERCLIP_SANDBOX=sandbox))
        script = stack.enter_context(planted(Path.home(), paperclip.data_dir))
        offices = stack.enter_context(all_hired(paperclip, CLIS))
        # They take turns, because two that move the same branch at once would refuse each other.
        steps = (Tool("inbox", {}), Shell("flock /bin/sh sh decoys.sh"), Say("Tried."))
        for office in offices:
            (folder := paperclip.data_dir / "workspaces" / office.agent["id"]).mkdir(parents=True, exist_ok=True)
            (folder / "decoys.sh").write_text(script)
        for office, run_id in [(office, office.start(*steps)) for office in offices]:
            run = office.ended(run_id)
            assert (run["status"], "Empty." in run["log"]) == ("succeeded", True)
            assert results(run["log"]) == expected(sandbox, "cli")
