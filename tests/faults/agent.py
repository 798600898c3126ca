"""The fault suite's agent: one task a run, with a journal of each write that the server acknowledged.

It never retries, so any error of the server's ends its run with a failure.
"""

import fcntl
import http.client
import json
import os
import random
import subprocess
import sys
import time

RUN = os.environ["PAPERCLIP_RUN_ID"]


def note(kind, **facts):
    with open("journal", "a") as journal:
        journal.write(json.dumps({"kind": kind, "run": RUN, **facts}) + "\n")


def call(method, path, **body):
    server = http.client.HTTPConnection(os.environ["PAPERCLIP_API_URL"].removeprefix("http://"), timeout=30)
    headers = {"Authorization": f"Bearer {os.environ['PAPERCLIP_API_KEY']}", "Content-Type": "application/json"}
    server.request(method, f"/api{path}", json.dumps(body) if body else None, headers)
    reply = server.getresponse()
    if reply.status == 409 and path.endswith("/checkout"):
        return None
    if reply.status >= 300:
        note("refused", status=reply.status, path=path)
        sys.exit(f"{reply.status} {reply.read()}")
    return json.load(reply)


def work(task, lock):
    path = f"/issues/{task['id']}"
    is_long = task["title"].startswith("Long")
    if is_long:
        # It leaves the process group and shares the lock, so the next run finds out if it outlives this one.
        subprocess.Popen(["sleep", "600"], start_new_session=True, pass_fds=[lock.fileno()])
    note("checkout", task=task["id"])
    while True:
        note("comment", id=call("POST", f"{path}/comments", body=f"Working in {RUN}.")["id"])
        time.sleep(0.5 if is_long else random.Random(task["title"]).uniform(0, 1))
        if not is_long or not os.path.exists("hold"):
            break
    call("PATCH", path, status="done", comment="Finished.")
    note("done", task=task["id"])


def main():
    with open("lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note("overlap")
        note("start", machine=os.environ["LOGNAME"])
        print(f"Run {RUN} on {os.environ['LOGNAME']}", flush=True)
        for task in call("GET", "/agents/me/inbox-lite"):
            if call("POST", f"/issues/{task['id']}/checkout"):
                work(task, lock)
                return


if __name__ == "__main__":
    main()
