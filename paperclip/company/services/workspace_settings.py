"""The rules for a project's workspace settings.

Settings go by the names of their columns. `env` and `repo_token` are entries, which are kept in `private_values`.
"""

import copy
import re
from typing import Any

from goals.models import Land, Project
from paperclip.company.project_serializers import WorkspaceSettings
from paperclip.lib.errors import Malformed, Refusal
from paperclip.lib.rest.serializers import shared_serializer
from paperclip.sandbox.hosts import ENTRY_RULE, HostRule
from paperclip.secrets.entries import Config, sealed
from paperclip.secrets.masking import REDACTED
from paperclip.secrets.services import complete_references

Settings = dict[str, Any]
# Maps each setting to its key in the API.
API_KEYS = {str(field.source): key for key, field in shared_serializer(WorkspaceSettings).fields.items()}
SEALED_SETTINGS = ("env", "repo_token")
MAX_PATTERNS = 100

URL_FORMS = "Give a URL that starts with https://, http://, ssh://, git:// or file://, or one like git@host:path."
HOST = r"(\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
REPOSITORY_URL = re.compile(
    rf"(https?://|git://|ssh://(\w[\w.+-]*@)?){HOST}(:[0-9]{{1,5}})?(/\S*)?|file:///\S+|\w[\w.+-]*@{HOST}:[^\s:-]\S*"
)
# Over HTTP a token can stand where the user's name does, or in the query.
CREDENTIAL_IN_URL = re.compile(r"https?://([^/]*@|.*[?#])|\w+://[^/@]*:[^/@]*@", re.IGNORECASE)
# These are the rules of `git check-ref-format`, and a leading dash, which would be read as an option.
BAD_REF = re.compile(r"^[-/]|^@$|[/.]$|(^|/)\.|\.lock(/|$)|\.\.|//|@\{|[\x00-\x20\x7f~^:?*\[\\]")


class BadSettings(Malformed):
    """`problems` maps each setting to what is wrong with it."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("validation_error", " ".join(problems.values()))
        self.problems = problems
        self.in_api(" ".join(f"workspace.{API_KEYS[name]}: {problem}" for name, problem in problems.items()))


def url_problem(url: str) -> str | None:
    if CREDENTIAL_IN_URL.match(url):
        return "Everybody in the company sees this URL. Put any user name, password or token in the token field."
    if url.startswith(("/", "~")):
        return "That is a local directory, so give it as the working directory."
    return None if url.isprintable() and REPOSITORY_URL.fullmatch(url) else URL_FORMS


def ref_problem(ref: str) -> str | None:
    return f"“{ref}” cannot be the name of a branch. Give one such as main." if BAD_REF.search(ref) else None


def patterns_problem(patterns: list[str]) -> str | None:
    if len(patterns) > MAX_PATTERNS:
        return f"Give at most {MAX_PATTERNS}. A pattern such as config/*.json stands for many files."
    for pattern in patterns:
        parts = set(pattern.lower().split("/"))
        if pattern.startswith(("/", "~")) or ".." in parts or parts <= {"", "."} or not pattern.isprintable():
            return f"“{pattern}” is not a path inside the repository. Give one such as .env or config/*.json."
        if ".git" in parts:
            return f"“{pattern}” is part of .git, which belongs to git."
    return None


def protected_problem(patterns: list[str]) -> str | None:
    """As in .gitignore, a leading slash means the top of the repository. A negation could only be misread."""
    if negated := next((pattern for pattern in patterns if pattern.startswith("!")), None):
        return f"“{negated}” cannot make an exception. List only what is protected."
    return patterns_problem([pattern.removeprefix("/") for pattern in patterns])


def hosts_problem(entries: list[str]) -> str | None:
    wrong = (entry for entry in entries if HostRule.parse(entry) is None)
    return next((f"“{entry}” is not a host. {ENTRY_RULE}" for entry in wrong), None)


VALUE_CHECKS: dict[str, Any] = {
    "repo_url": url_problem,
    "workspace_ref": ref_problem,
    "copy_files": patterns_problem,
    "protected_paths": protected_problem,
    "allowed_domains": hosts_problem,
}


def http_origin(url: str) -> str:
    """Return the scheme, host and port to which a token would be sent, or "" if the URL takes none."""
    return "/".join(url.lower().split("/")[:3]) if url.startswith(("https://", "http://")) else ""


def changed_columns(project: Project, settings: Settings) -> Settings:
    """Return the columns that the settings would change. None stands for a column's default."""
    columns: dict[str, Any] = {name: Project._meta.get_field(name) for name in settings if name not in SEALED_SETTINGS}
    values = {name: columns[name].get_default() if settings[name] is None else settings[name] for name in columns}
    return {name: value for name, value in values.items() if value != getattr(project, name)}


def with_settings(project: Project, settings: Settings) -> Project:
    """Return an unsaved copy of the project that has these settings, or raise `BadSettings`.

    Only values that change are checked, so a value that an earlier release accepted can stay.
    """
    edited, columns = copy.copy(project), changed_columns(project, settings)
    edited.set(**columns)
    found = {name: check(columns[name]) for name, check in VALUE_CHECKS.items() if columns.get(name)}
    if edited.workspace_path and edited.repo_url:
        found["repo_url"] = "Give a working directory or a repository URL, not both."
    if edited.copy_files and not edited.workspace_path:
        found["copy_files"] = "Files are copied from the working directory, so there must be one."
    # Without a name, the target would be whichever branch the user happens to have checked out.
    if edited.land == Land.MERGE and edited.workspace_path and not edited.workspace_ref:
        found["workspace_ref"] = "Name the branch that finished work is merged into, such as main."
    if edited.land == Land.PULL_REQUEST and not http_origin(edited.repo_url):
        found["land"] = "A pull request needs the repository's https URL and an access token."
    private = dict(project.private_values)
    for name in SEALED_SETTINGS:
        try:
            if name == "env" and name in settings:
                private |= stored_form(project, {"env": settings[name] or {}})
            elif name == "repo_token" and not found.get("repo_url"):
                private |= stored_form(project, credential_of(project, edited.repo_url, settings))
        except Refusal as refusal:
            found[name] = refusal.message
    if problems := {name: problem for name, problem in found.items() if problem}:
        raise BadSettings(problems)
    edited.private_values = {key: values for key, values in private.items() if values}
    return edited


def stored_form(project: Project, private: Config) -> Config:
    private = copy.deepcopy(private)
    complete_references(project.company_id, private)
    return sealed(private, project.private_values)


def credential_of(project: Project, url: str, settings: Settings) -> Config:
    """A stored token stays only while the URL stays on its host. It goes when the URL does."""
    token = settings.get("repo_token", {"value": REDACTED})
    if token and token.get("value") == REDACTED:
        if not (url and project.private_values.get("repository")):
            return {"repository": {}}
        if http_origin(url) == http_origin(project.repo_url):
            return {}
        problem = "The saved token is for another host. Enter the token for the new URL, or remove it."
    elif token and not http_origin(url):
        problem = "A token is only for a repository URL that starts with https:// or http://."
    elif token and not token.get("value", "").isprintable():
        problem = "A token is one line of text."
    else:
        return {"repository": {"token": token} if token else {}}
    raise Malformed("validation_error", problem)
