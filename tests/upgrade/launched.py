"""Has a release hire agents that its worker launches, and run them."""

import re
import time

from tests.adapters.repository import COMMIT, make_repository
from tests.adapters.standin import init, prints, result, succeeds

SECRETS = ("the-first-secret-value", "the-second-secret-value")
PLAIN_VALUE = "a-plain-value-in-env"
API = """
set -eu
api() {
  curl -sS --noproxy '*' --fail-with-body -o /dev/null -X "$1" "$PAPERCLIP_API_URL/api$2" \\
    -H "Authorization: Bearer $PAPERCLIP_API_KEY" ${3:+-d "$3"}
}
"""
# It reverses the values, which would otherwise be masked in its log.
KEEPER = """
for value in "$FIRST" "$LATEST" "$PLAIN"; do jq -rn --arg value "$value" '$value | explode | reverse | implode'; done
cat "$PAPERCLIP_SKILLS_DIR/filing/order.txt"
echo "I was here." >> notes
cat notes
"""
CODING = f"""
echo committed > app/feature && git add . && {COMMIT} "Add the feature"
echo modified >> app/notes
echo untracked > app/draft
"""


def write_cli(path, script):
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)
    return str(path)


def write_coder(scratch, task, work, status):
    """The stand-in for the coder's CLI: it takes the task, does `work` where it was started, and moves the task."""
    path, move = f"/issues/{task['id']}", f'{{"status": "{status}", "comment": "That is where it stands."}}'
    return write_cli(
        scratch / "coder", f"{API}api POST {path}/checkout\n{work}\napi PATCH {path} '{move}'\n{succeeds()}"
    )


def add_coder(office, scratch):
    workspace = {"cwd": str(make_repository(scratch / "repository"))}
    task = office.task("code", projectId=office.post("{C}/projects", name="Code", workspace=workspace)["id"])
    office.hire("coder", "claude_local", {"command": write_coder(scratch, task, CODING, "blocked")})
    return office.run_caused_by("coder", lambda: office.patch(f"/issues/{task['id']}", assigneeAgentId="coder"))


def add_keeper(office):
    secret = office.post("{C}/secrets", name="token", value=SECRETS[0])
    office.post(f"/secrets/{secret['id']}/rotate", value=SECRETS[1])
    env = {"FIRST": "${secret:token@1}", "LATEST": "${secret:token}", "PLAIN": PLAIN_VALUE}
    config = {"command": "sh", "args": ["-ec", KEEPER], "env": env}
    timer = {"heartbeat": {"enabled": False}}
    office.patch("/agents/keeper", adapterType="process", adapterConfig=config, runtimeConfig=timer)
    office.post("/agents/keeper/resume")
    return office.wake("keeper")


def add_rate_limited_agent(office, scratch):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": time.time() + 86400}}
    script = prints(init(), limit, result(error="The limit is reached.", status=429), then="exit 1")
    config = {"command": write_cli(scratch / "limited", script), "env": {"ANTHROPIC_API_KEY": "an-account-of-its-own"}}
    office.hire("limited", "claude_local", config)
    office.wake("limited")


def add_tutorial_agent(office, release, scratch):
    page = (release.source / "docs" / "tutorial.md").read_text(encoding="utf-8")
    (script := scratch / "baker.sh").write_text(re.search(r"(?ms)^cat > baker.sh <<'EOF'\n(.*?)^EOF$", page)[1])
    office.hire("baker", "process", {"command": "bash", "args": [str(script)]})


def add_launched_agents(office, release, scratch):
    office.hire("other-plain", "other_plain", {"greeting": "Hello."})
    office.hire("other-cli", "other_cli")
    for run in (add_coder(office, scratch), add_keeper(office), office.wake("other-plain"), office.wake("other-cli")):
        assert run["status"] == "succeeded", run
    add_rate_limited_agent(office, scratch)
    add_tutorial_agent(office, release, scratch)
