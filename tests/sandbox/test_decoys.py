"""The table of decoys, through each kind of launch. tests/adapters/real takes it through the real CLIs."""

from paperclip.adapters.services import examine_here
from tests.adapters.repository import make_repository
from tests.sandbox.decoys import DECOYS, expected, planted, results
from tests.sandbox.launching import hire_script, run_once
from tests.test_docs import ROOT
from tests.workspaces.support import Site


def test_a_process_agent(world, sandbox, home, data):
    with planted(home, data) as script:
        run = run_once(world, hire_script(world, script))

    assert results(run["log"]) == expected(sandbox, "process")


def test_a_setup_command(world, sandbox, home, data):
    checkout = make_repository(home / "checkout")
    with planted(home, data, checkout) as script:
        site, agent = Site(world, cwd=str(checkout), setupCommand=script), hire_script(world, "true", useWorkspace=True)
        site.task(agent)
        run = run_once(world, agent)

    assert results(run["log"]) == expected(sandbox, "setup")
    assert (run["status"], run["refusals"]) == ("succeeded", [])


def test_testing_a_cli_agent(world, sandbox, home, data, tmp_path):
    with planted(home, data) as script:
        (command := tmp_path / "cli").write_text(f"#!/bin/sh\n{script}")
        command.chmod(0o755)
        agent = world.hire("Ada", adapter_type="codex_local", adapter_config={"command": str(command)})
        findings = {found.code: found.message for found in examine_here(agent)}

    assert results(findings["command"]) == expected(sandbox, "test")


def test_the_manual_gives_each_result():
    table = (ROOT / "docs/sandbox.md").read_text(encoding="utf-8").partition("| Attempt |")[2].partition("\n\n")[0]

    assert table.splitlines()[2:] == [decoy.row() for decoy in DECOYS]
