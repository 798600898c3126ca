"""The CPU time that launching an agent costs, without the agent: `python -m tests.benchmarks.launch`."""

import os
import resource
import tempfile
import time
import uuid
from types import SimpleNamespace

from paperclip.stack import environment
from paperclip.stack.startup import set_up_django
from tests.services import neutral_environment

LAUNCHES = 300


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def milliseconds_each():
    from paperclip.adapters.supervision import run_process, watchdog
    from paperclip.workspaces.directories import access_of, agent_directory

    agent, before = SimpleNamespace(id="agent", adapter_config={}), cpu_seconds()
    for _ in range(LAUNCHES):
        log = SimpleNamespace(write=lambda stream, text: None)
        context = SimpleNamespace(
            run=SimpleNamespace(id=uuid.uuid4()), renewed=time.monotonic(), log=log, check=lambda: None
        )
        cwd, access = agent_directory(agent), access_of(agent, skills=None)
        assert run_process(context, ["/bin/true"], cwd=cwd, env={}, grace_sec=1, access=access).exit_code == 0
    watchdog.stop()  # its time counts once it has ended
    return (cpu_seconds() - before) * 1000 / LAUNCHES


def main():
    set_up_django()
    from paperclip.sandbox import bubblewrap

    for mode in ("require", "off"):
        os.environ[bubblewrap.VARIABLE] = mode
        bubblewrap.support.cache_clear()
        print(f"{bubblewrap.VARIABLE}={mode}: {milliseconds_each():.1f} ms of CPU a launch")


if __name__ == "__main__":
    for name in os.environ.keys() - neutral_environment().keys():
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PAPERCLIP_DATA_DIR"] = scratch
        data = environment.open_data_dir()
        environment.fill_in_defaults(data, environment.services_to_embed(data))  # only their addresses are needed
        main()
