"""A whole Paperclip agent, on the standard library alone. Copy it, and put real work in `work`.

Paperclip runs it once per heartbeat. As it stands it does nothing but say so, and closes its tasks.
"""

import json
import os
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Json = dict[str, Any]


class Refused(Exception):
    def __init__(self, reply: HTTPError) -> None:
        body = json.load(reply)
        self.status, self.code = reply.code, body["code"]
        super().__init__(f"{self.status} {self.code}: {body['error']}")


def call(method: str, path: str, **body: Any) -> Any:
    request = Request(
        f"{os.environ['PAPERCLIP_API_URL']}/api{path}",
        method=method,
        data=None if method == "GET" else json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {os.environ['PAPERCLIP_API_KEY']}", "Content-Type": "application/json"},
    )
    try:
        with urlopen(request, timeout=30) as reply:
            return json.load(reply)
    except HTTPError as reply:
        if reply.code >= 500:
            raise
        raise Refused(reply) from None


def comment(task: Json, text: str) -> None:
    call("POST", f"/issues/{task['id']}/comments", body=text)


def move(task: Json, status: str, why: str) -> None:
    call("PATCH", f"/issues/{task['id']}", status=status, comment=why)


def escalate(task: Json, why: str) -> None:
    call("POST", f"/issues/{task['id']}/escalate", comment=why)


def finish(task: Json, result: str) -> None:
    try:
        move(task, "done", result)
    except Refused as refusal:
        if refusal.code not in ("open_subtasks", "open_blockers"):
            raise
        comment(task, "My part is ready. I will close this when the tasks that it waits on are done.")


class Agent:
    def heartbeat(self) -> None:
        """Answer every mention, then do one task. Paperclip starts another run while work remains."""
        inbox = call("GET", "/agents/me/inbox-lite")
        # Mentions go first, because they are shown to one run only.
        for item in sorted(inbox, key=lambda item: item["action"] != "reply"):
            print(f"{item['action']} {item['identifier']}: {item['title']}", flush=True)
            try:
                self.act_on(item)
            except Refused as refusal:  # never retried: someone else has the task, or it has changed
                print(refusal, flush=True)
                if refusal.status == 401 or refusal.code == "run_ended":
                    return
            else:
                if item["action"] != "reply":
                    return

    def act_on(self, item: Json) -> None:
        answers = {"unblock": self.unblock, "review": self.review, "reply": self.reply}
        if item["action"] not in answers:  # start, continue or resume
            self.check_out(item)
        context = call("GET", f"/issues/{item['id']}/heartbeat-context")
        answers.get(item["action"], self.work)(context["issue"], context)

    def check_out(self, item: Json) -> None:
        call("POST", f"/issues/{item['id']}/checkout")

    def work(self, task: Json, context: Json) -> None:
        finish(task, "Closed by a script, which does no real work.")

    def unblock(self, task: Json, context: Json) -> None:
        escalate(task, "A script cannot settle this, so I am passing it up.")

    def review(self, task: Json, context: Json) -> None:
        move(task, "done", "Approved by a script, which has not read the work.")

    def reply(self, task: Json, context: Json) -> None:
        comment(task, "Seen. I am a script, so I have nothing to add.")


if __name__ == "__main__":
    Agent().heartbeat()
