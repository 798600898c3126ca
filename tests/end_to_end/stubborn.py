"""An agent that is hard to stop, and that fails if it ever overlaps with an earlier run of its own."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from tests.end_to_end.company import eventually, python

# The first run takes a task and hangs. It has two children, one in a session of its own, and each
# has a child. All five ignore SIGTERM and share one file lock. Later runs finish the task.
SCRIPT = """
    import fcntl, signal, subprocess
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    if os.path.exists("pids"):
        sys.exit(Agent().heartbeat())
    take_task()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids = [os.getpid()]
    for own_session in (False, True):
        child = subprocess.Popen(
            "sleep 120 & echo $!; wait",
            shell=True, stdout=subprocess.PIPE, pass_fds=[lock.fileno()], start_new_session=own_session,
        )
        pids += [child.pid, int(child.stdout.readline())]
    with open("pids.partial", "w") as file:
        print(*pids, file=file)
    os.rename("pids.partial", "pids")
    time.sleep(120)
"""


def start_stubborn_agent(company, **config):
    """The agent, its task and its five processes."""
    agent = company.hire(python(SCRIPT, **config))
    task, pids = company.task(agent), company.workspace / "pids"
    eventually(pids.exists)
    known = processes_in(company.workspace)
    tree = [known[int(pid)] for pid in pids.read_text().split()]
    assert len(alive(tree)) == 5
    return agent, task, tree


def processes_in(directory):
    """By the ids under which they know themselves, which in a sandbox are not ours."""
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if Path(process.cwd()) == directory:
                status = Path(f"/proc/{process.pid}/status").read_text()
                found[int(re.search(r"NSpid:.*\t(\d+)", status)[1])] = process
    return found


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living
