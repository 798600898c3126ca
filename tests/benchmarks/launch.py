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
CASES = [
    ("The host's network", "auto", {"networkAccess": True}),
    ("A network of its own", "auto", {}),
    ("Landlock", "landlock", {}),
    ("No sandbox", "off", {}),
]


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def milliseconds_each(config):
    from paperclip.adapters.confinement import confine
    from paperclip.adapters.supervision import run_process, watchdog
    from paperclip.sandbox.process_tree import Command

    agent, before = SimpleNamespace(id="agent", name="Agent", url_key="agent", adapter_config=config), cpu_seconds()
    context = SimpleNamespace(log=SimpleNamespace(write=lambda stream, text: None), check=lambda: None)
    context.add_refusals = lambda refusals: None
    for _ in range(LAUNCHES):
        context.run, context.renewed = SimpleNamespace(id=uuid.uuid4()), time.monotonic()
        with confine(agent) as box:
            command = Command(["/bin/true"], box.directory, box.env, box.access)
            assert run_process(context, command, grace_sec=1).exit_code == 0
    watchdog.stop()  # its time counts once it has ended
    return (cpu_seconds() - before) * 1000 / LAUNCHES


def main():
    set_up_django()
    from paperclip.sandbox import support

    for title, mode, config in CASES:
        os.environ[support.VARIABLE] = mode
        support.support.cache_clear()
        print(f"{title} ({support.support().tree.__name__}): {milliseconds_each(config):.1f} ms of CPU a launch")


if __name__ == "__main__":
    for name in os.environ.keys() - neutral_environment().keys():
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PAPERCLIP_DATA_DIR"] = scratch
        with environment.instance():
            main()
