"""The table of decoys, through each kind of launch. tests/adapters/real takes it through the real CLIs."""

from tests.adapters.repository import make_repository
from tests.sandbox.decoys import expected, planted, results
from tests.sandbox.launching import hire_script, run_once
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
