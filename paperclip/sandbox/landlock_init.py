"""The program that starts a command under Landlock. It imports only the standard library.

It makes three processes, as bubblewrap does. The first only waits, and dies with the worker. The second adopts every
orphan, reports how the command ended as `bubblewrap.INIT` does, and kills all below it when the first dies. The third
confines itself and becomes the command.
"""

import ctypes
import errno
import marshal
import os
import signal
import stat
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # These are the same on every architecture.
ASK_VERSION, PATH_BENEATH = 1, 1
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
CAPABILITIES_V3 = 0x20080522

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 1 << 1, 1 << 2, 1 << 3
REMOVE_FILE, MAKE_CHAR, MAKE_REG, MAKE_BLOCK = 1 << 5, 1 << 6, 1 << 8, 1 << 11
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
RIGHTS = {
    "write": ~(MAKE_CHAR | MAKE_BLOCK),
    "read": EXECUTE | READ_FILE | READ_DIR,
    "list": READ_DIR,
    "device": READ_FILE | WRITE_FILE | TRUNCATE | IOCTL_DEV,
    # Semaphores need files in /dev/shm. Those of other programs have random names, which stay unknown.
    "unlisted": READ_FILE | WRITE_FILE | TRUNCATE | MAKE_REG | REMOVE_FILE,
}
ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
# The versions of Landlock that first guard truncation, devices' controls, signals, and Unix sockets with a path.
OLDEST_VERSION, DEVICES_VERSION, SIGNALS_VERSION, SOCKETS_VERSION = 3, 5, 6, 9

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def system_call(*arguments: int | bytes | None) -> int:
    return int(libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))


def set_option(option: int, value: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    return max(system_call(CREATE_RULESET, None, 0, ASK_VERSION), 0)


def confine(rules: list[tuple[str, str]]) -> None:
    known = version()
    handled = (2 * TRUNCATE - 1) | IOCTL_DEV * (known >= DEVICES_VERSION) | RESOLVE_UNIX * (known >= SOCKETS_VERSION)
    attributes = struct.pack("QQQ", handled, 0, ABSTRACT_SOCKETS_AND_SIGNALS * (known >= SIGNALS_VERSION))
    ruleset = checked(system_call(CREATE_RULESET, attributes, len(attributes), 0))
    for path, kind in rules:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        mode = os.fstat(descriptor).st_mode
        rights = RIGHTS[kind] & handled & (~0 if stat.S_ISDIR(mode) else FILE_RIGHTS)
        # The path had no link in it when it was checked. Another agent may have put one there since.
        if rights and not stat.S_ISLNK(mode) and os.readlink(f"/proc/self/fd/{descriptor}") == path:
            checked(system_call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0))
        os.close(descriptor)
    set_option(PR_SET_NO_NEW_PRIVS, 1)
    # Root gives up all its capabilities, and with the option above no program that it starts regains them.
    checked(libc.capset(struct.pack("Ii", CAPABILITIES_V3, 0), bytes(24)))
    checked(system_call(RESTRICT_SELF, ruleset, 0))


def become_command(report: int, rules: list[tuple[str, str]], cwd: str, words: list[str], env: dict[str, str]) -> None:
    os.setpgid(0, 0)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        confine(rules)
        os.chdir(cwd)
    except OSError as error:
        os.write(2, f"Landlock: {error}\n".encode())
        os._exit(1)
    os.write(report, b"started\n")
    try:
        os.execvpe(words[0], words, env)
    except OSError as error:
        os.write(report, b"unstarted\n")
        os._exit(127 if error.errno == errno.ENOENT else 126)


def children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as status:
                if int(status.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def kill_all(*signal_details: object) -> None:
    """Kill this process's children, and then those that it has adopted from them, until none is left."""
    while found := children():
        for child in found:
            os.kill(child, signal.SIGKILL)
        for child in found:
            os.waitpid(child, 0)
    os._exit(0)


def watch_command(command: int, report: int) -> None:
    while True:
        try:
            child, status = os.wait()
        except ChildProcessError:
            return
        if child == command:
            code = os.waitstatus_to_exitcode(status)
            os.write(report, f"ended {code}\n".encode() if code >= 0 else f"killed\nended {128 - code}\n".encode())


def die_with(parent: int, number: int) -> None:
    set_option(PR_SET_PDEATHSIG, number)
    if os.getppid() != parent:
        os._exit(1)


def main(descriptor: str) -> None:
    with open(int(descriptor), "rb") as file:
        worker, report, *plan = marshal.load(file)
    os.set_inheritable(report, False)
    die_with(worker, signal.SIGKILL)
    first = os.getpid()
    if second := os.fork():
        os.waitpid(second, 0)
        os._exit(0)
    os.setsid()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, kill_all)
    die_with(first, signal.SIGUSR1)
    set_option(PR_SET_CHILD_SUBREAPER, 1)
    if not (command := os.fork()):
        become_command(report, *plan)
    try:
        watch_command(command, report)
    except OSError:  # The worker no longer reads the report.
        kill_all()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
