"""The table of decoys, through each kind of launch. tests/adapters/real takes it through the real CLIs."""

from tests.sandbox.decoys import expected, planted, results
from tests.sandbox.launching import hire_script, run_once


def test_a_process_agent(world, sandbox, home, data):
    with planted(home, data) as script:
        run = run_once(world, hire_script(world, script))

    assert results(run["log"]) == expected(sandbox, "process")
