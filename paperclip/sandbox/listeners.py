"""The first program in a sandbox that has a gateway. It opens the gateway's ports there, and hands them to the worker.

So nothing of ours keeps running inside. It imports only the standard library. Its arguments are the descriptor of a
channel to the worker, the addresses with commas between them, and then the command that takes its place.
"""

import contextlib
import os
import signal
import socket
import sys


def main(descriptor: str, addresses: str, *command: str) -> None:
    with socket.socket(fileno=int(descriptor)) as channel:
        for address in addresses.split(","):
            host, _, port = address.rpartition(":")
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            # A port below 1024 cannot be opened, nor can ::1 without IPv6. The proxy still leads there.
            with contextlib.suppress(OSError), socket.create_server((host, int(port)), family=family) as listener:
                socket.send_fds(channel, [address.encode()], [listener.fileno()])
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
