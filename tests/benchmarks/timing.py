import math
import time
from contextlib import closing, contextmanager

from django.test import RequestFactory

from paperclip.wsgi import application

FEW_ROUNDS, ROUNDS = 2, 20


class Caller(RequestFactory):
    """Calls the application as the web server does, and gives the status. The test client would add its own time."""

    @classmethod
    def bearing(cls, token):
        return cls(headers={"Authorization": f"Bearer {token}"})

    @classmethod
    def signed_in(cls, client):
        caller = cls()
        caller.cookies = client.cookies
        return caller

    def request(self, **request):
        with closing(application(super().request(**request).environ, lambda status, headers: None)) as response:
            b"".join(response)
        return response.status_code


def milliseconds(call):
    start = time.perf_counter()
    result = call()
    return 1000 * (time.perf_counter() - start), result


def p95(call, *, quick_ms):
    """Of twenty calls. If the first two are both quicker than `quick_ms`, the slower of those."""
    times = [milliseconds(call)[0] for _ in range(FEW_ROUNDS)]
    if max(times) > quick_ms:
        times += [milliseconds(call)[0] for _ in range(ROUNDS - FEW_ROUNDS)]
    return sorted(times)[math.ceil(0.95 * len(times)) - 1]


@contextmanager
def timed(what):
    started = time.perf_counter()
    yield
    print(f"\n{what}: {time.perf_counter() - started:.1f} s", end="", flush=True)
