"""A stand-in for GitHub Enterprise on loopback: real git, and as much of the REST API as Paperclip uses."""

import hashlib
import itertools
import json
import re
from urllib.parse import parse_qsl, urlsplit

from django.utils import timezone

from tests.adapters.repository import COMMIT, shell
from tests.workspaces.support import GitHandler, GitServer

ROOT = "/repos/acme/site"


class Handler(GitHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if server.is_down:
            return self.reply(503, {})
        if not url.path.startswith("/api/"):
            return super().do_GET()
        if not url.path.startswith(f"/api/v3{ROOT}"):
            return self.reply(404, {"message": "Not Found"})
        if self.headers["Authorization"] != f"Bearer {server.token}":
            return self.reply(401, {"message": "Bad credentials"})
        path, query = url.path.removeprefix(f"/api/v3{ROOT}"), dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        planned = next(
            (reply for pattern, reply in server.planned.items() if re.match(pattern, f"{self.command} {path}")), None
        )
        status, content, headers = planned or server.answer(self.command, path, query, body, self.headers)
        tag = f'"{hashlib.sha256(json.dumps(content).encode()).hexdigest()}"'
        status = 304 if status == 200 and self.headers["If-None-Match"] == tag else status
        server.exchanges.append((self.command, ROOT + path, query, body, status, content))
        return self.reply(status, content, headers | {"ETag": tag})

    do_POST = do_PATCH = do_GET

    def reply(self, status, content, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if status != 304:
            self.wfile.write(json.dumps(content).encode())


class GitHub(GitServer):
    def __init__(self, root, origin):
        super().__init__(root)
        self.RequestHandlerClass, self.folder, self.ids = Handler, root / "acme/site.git", itertools.count(1)
        shell(origin, f"git clone -q --bare . {self.folder} && git remote add origin {self.folder}")
        self.checkout, self.is_down, self.planned, self.exchanges = origin, False, {}, []
        self.pulls, self.reviews, self.comments, self.writers = [], [], [], set()
        self.statuses, self.check_runs, self.next_page_url = {}, {}, self.url

    def answer(self, method, path, query, body, headers):
        def page(entries, inside=None):
            size, number = int(query.get("per_page", 30)), int(query.get("page", 1))
            link = {"Link": f'<{self.next_page_url}/?page={number + 1}>; rel="next"'}
            part = entries[(number - 1) * size : number * size]
            return (
                200,
                {inside: part, "total_count": len(entries)} if inside else part,
                link if entries[number * size :] else {},
            )

        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        match method, path.split("/")[1:]:
            case "GET", []:
                return 200, {"archived": False, "default_branch": "main", "permissions": {"push": True}}, {}
            case "GET", ["pulls"]:
                name = query.get("head", "").removeprefix("acme:")
                return page([pull for pull in self.pulls if name in ("", pull["head"]["ref"])])
            case "POST", ["pulls"]:
                return 201, self.open(**body), {}
            case "GET", ["pulls", number]:
                return 200, self.pulls[int(number) - 1], {}
            case "PATCH", ["pulls", number]:
                pull = self.pulls[int(number) - 1]
                pull |= body | {"base": pull["base"] | {"ref": body.get("base", pull["base"]["ref"])}}
                return 200, pull, {}
            case "GET", ["pulls", _, "reviews" | "comments" as kind]:
                return page(getattr(self, kind))
            case "GET", ["commits", commit, "status"]:
                return page(self.statuses.get(commit, []), "statuses")
            case "GET", ["commits", commit, "check-runs"]:
                return page(self.check_runs.get(commit, []), "check_runs")
            case "GET", ["collaborators", login, "permission"]:
                return 200, {"permission": "write" if login in self.writers else "read"}, {}
        raise AssertionError(f"{method} {path}")

    def open(self, head, base="main", title="By a person", body=None, repository_id=1):
        number = len(self.pulls) + 1
        pull = {"number": number, "html_url": f"{self.url}/acme/site/pull/{number}", "title": title, "body": body}
        pull |= {"head": {"ref": head, "repo": {"id": repository_id}}, "base": {"ref": base, "repo": {"id": 1}}}
        # An open pull request has the commit of a trial merge.
        pull |= {"state": "open", "merged_at": None, "merge_commit_sha": "1" * 40}
        self.pulls.append(pull | {"created_at": timezone.now().isoformat()})
        return self.pulls[-1]

    def review(self, state, body="", *, login="kim", association="MEMBER", kind="User", comments=()):
        by = {"user": {"login": login, "type": kind}, "author_association": association}
        self.reviews.append(review := by | {"id": next(self.ids), "state": state, "body": body})
        self.comments += [by | {"id": next(self.ids), "pull_request_review_id": review["id"]} | one for one in comments]

    def check(self, commit, name, conclusion):
        run = {"id": next(self.ids), "name": name, "conclusion": conclusion, "html_url": None}
        self.check_runs.setdefault(commit, []).append(run | {"output": {"title": None, "summary": f"Log of {name}"}})

    def as_person(self, branch, script):
        """Commit what the script changes on a branch."""
        start = f"git fetch -q && git checkout -q --detach origin/{branch}"
        shell(
            self.checkout, f"{start} && {script} && git add -A && {COMMIT} Change && git push -q origin HEAD:{branch}"
        )

    def squash(self, number, *, is_deleted=True):
        pull = self.pulls[number - 1]
        head = pull["head"]["ref"]
        self.as_person("main", f"git -c user.name=T -c user.email=t@example.invalid merge --squash origin/{head}")
        shell(self.folder, f"git update-ref refs/pull/{number}/head {head}" + f" && git branch -D {head}" * is_deleted)
        merge = {"merged_at": timezone.now().isoformat(), "merge_commit_sha": shell(self.folder, "git rev-parse main")}
        pull |= merge | {"state": "closed"}
        self.reviews.clear()  # All pull requests here share one list.
