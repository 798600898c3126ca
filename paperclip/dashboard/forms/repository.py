"""The form for a project's repository. Its fields come from `WorkspaceSettings`, and it tries them before it saves."""

from typing import Any

from django import forms

from agents.forms.base import EditForm
from goals.models import Land, Project, ProjectStatus
from paperclip.company.project_serializers import WorkspaceSettings, render_workspace
from paperclip.company.services.projects import PUBLIC_SETTINGS, create_project, update_project
from paperclip.company.services.repository_trials import NOT_TRIED, diagnose_repository
from paperclip.company.services.workspace_settings import (
    API_KEYS,
    SEALED_SETTINGS,
    BadSettings,
    Settings,
    with_settings,
)
from paperclip.dashboard.forms.adapters import Setting, SettingsGroup, setting_for
from paperclip.lib.findings import Diagnosis
from paperclip.lib.forms import PRIVATE
from paperclip.lib.rest.serializers import shared_serializer

SOURCES = {name: shared_serializer(WorkspaceSettings).fields[key] for name, key in API_KEYS.items()}
PLACES = {"local": "In a directory on this machine", "remote": "At a URL, from which it is cloned"}
# The settings that belong to one place. The first says where the repository is.
OWN_SETTINGS = {"local": ["workspace_path", "copy_files"], "remote": ["repo_url", "repo_token"]}
PLACED_SETTINGS = {name for names in OWN_SETTINGS.values() for name in names}
# The settings that decide how finished work is checked and where it goes.
DELIVERY_SETTINGS = ["check_command", "setup_command", "land", "workspace_ref", "protected_paths"]
# These files say how tests run, so an agent that could change them unseen could make any check pass.
USUALLY_PROTECTED = [
    *[".github/workflows", ".gitlab-ci.yml", ".circleci", ".ci", "Jenkinsfile", "Makefile"],
    *["conftest.py", "pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml"],
    *["package.json", "jest.config.*", "vitest.config.*", "playwright.config.*"],
]
HELP = {
    "workspace_path": "Your checkout. Each task gets a clone of it. Without git, agents work in the folder itself.",
    "check_command": "A task is done only when this passes on a clean checkout of its work.",
    "setup_command": "It runs with the internet, in each new workspace and before each check.",
    "land": "What happens once the check has passed and any reviewer has approved.",
    "workspace_ref": "Tasks start from it, and land on it. Empty means the default one.",
    "protected_paths": "A change to one of these needs a person's approval. Give patterns as in .gitignore.",
}
EXAMPLES = {
    "workspace_path": "~/code/site",
    "repo_url": "https://git.example.com/acme/site.git",
    "copy_files": ".env config/*.local.json",
    "check_command": "npm test",
    "setup_command": "npm ci",
}


def setting_named(name: str) -> Setting:
    source = SOURCES[name]
    if name == "repo_token":
        widget, help_text = forms.TextInput(PRIVATE), str(source.help_text)
        return Setting(forms.CharField(widget=widget, required=False, label=source.label, help_text=help_text))
    return setting_for(API_KEYS[name], source)


def private_settings(project: Project) -> list[tuple[str, Any]]:
    """Return the label and text of each setting that only admins see, if it is set. Private values stay hidden."""
    values = render_workspace(project) | {"land": Land(project.land).label}
    shown = {name: setting_named(name) for name, key in API_KEYS.items() if name not in PUBLIC_SETTINGS and values[key]}
    return [(str(setting.field.label), setting.show(values[API_KEYS[name]])) for name, setting in shown.items()]


class RepositoryForm(EditForm):
    place = forms.ChoiceField(label="Where the code is", initial="local")

    usually_protected = " ".join(USUALLY_PROTECTED)
    diagnosis: Diagnosis | None = None
    is_held = False  # The trial failed or could not run, so the person may choose to save anyway.

    def prepare(self) -> None:
        is_connected = self.row is not None and self.row.has_workspace
        self.offer("place", [*PLACES.items(), *[("none", "Nowhere: disconnect the repository")] * is_connected])
        self.settings = {name: setting_named(name) for name in API_KEYS}
        for name, setting in self.settings.items():
            self.fields[name] = setting.field
            setting.field.widget.attrs |= {"spellcheck": "false", "placeholder": EXAMPLES.get(name, False)}
            setting.field.help_text = HELP.get(name, setting.field.help_text)
        for name in ("check_command", "setup_command"):
            self.fields[name].widget.attrs["rows"] = 1
        self.offer("land", list(Land.choices))

    def stored(self, name: str) -> Any:
        if name == "place":
            return "remote" if self.row.repo_url else "local"
        value = render_workspace(self.row)[API_KEYS[name]]
        return None if value is None else self.settings[name].show(value)

    def behind(self, name: str) -> Any:
        """A hidden value looks the same after it has changed."""
        return self.row.private_values if name in SEALED_SETTINGS else None

    @property
    def project(self) -> Project:
        project: Project = self.row or Project(company=self.viewer.company)
        return project

    def clean(self) -> None:
        super().clean()
        own = OWN_SETTINGS.get(self.cleaned_data.get("place", ""), [])
        if own and not (self.cleaned_data.get(own[0]) or self.has_error(own[0])):
            self.add_error(own[0], "Say where the repository is.")
        unused = PLACED_SETTINGS - set(own)
        typed = [name for name in self.settings if name in self.changes and name not in unused]
        self.workspace: Settings = dict.fromkeys(unused) | {name: self.read(name) for name in typed}
        if not self.errors:
            try:
                self.edited = with_settings(self.project, self.workspace)
            except BadSettings as refusal:
                for name, problem in refusal.problems.items():
                    self.add_error(name, problem)

    def read(self, name: str) -> Any:
        try:
            return SOURCES[name].run_validation(self.settings[name].value_of(self.changes[name], SOURCES[name]))
        except forms.ValidationError as error:
            self.add_error(name, error)
            return None

    def submit(self) -> bool:
        """The trial comes first, because it must not hold the transaction in which the form saves."""
        if self.is_valid() and self.changes and self.edited.has_workspace and "anyway" not in self.data:
            self.diagnosis = diagnose_repository(actor=self.actor, project=self.edited)
            self.is_held = any(one.level == "error" or one.code == NOT_TRIED for one in self.diagnosis.findings)
            if self.is_held:
                self.add_error(None, "Nothing was saved.")
                return False
        return super().submit()

    def perform(self) -> None:
        self.row = update_project(actor=self.actor, project_id=self.row.id, **self.workspace)

    @property
    def warnings(self) -> list[str]:
        found = [one.message for one in self.diagnosis.findings if one.level == "warning"] if self.diagnosis else []
        is_unchecked = self.row.has_workspace and self.row.land == Land.MERGE and not self.row.check_command.strip()
        return found + ["There is no check command, so finished work is merged without a check."] * is_unchecked

    @property
    def places(self) -> dict[str, list[forms.BoundField]]:
        return {place: self.some(names) for place, names in OWN_SETTINGS.items()}

    @property
    def delivery(self) -> list[forms.BoundField]:
        return self.some(DELIVERY_SETTINGS)

    @property
    def common(self) -> SettingsGroup:
        """The first start folds these away."""
        shown = {*PLACED_SETTINGS, *DELIVERY_SETTINGS}
        return SettingsGroup([], self.some(name for name in self.settings if name not in shown))


class ConnectRepository(RepositoryForm):
    """Makes a project, which is named after its repository."""

    def prepare(self) -> None:
        super().prepare()
        if "setup" in self.request.GET:
            self.initial = {"land": Land.MERGE, "workspace_ref": "main"}

    def perform(self) -> None:
        """After Back in the first start, the project exists already, so it gets the new settings."""
        company, name = self.viewer.company, self.edited.repository_name[:100] or "Code"
        fields = {"name": name, **self.workspace}
        made = list(company.projects.all()[:2]) if "setup" in self.request.GET and not company.task_counter else []
        if len(made) == 1:
            self.row = update_project(actor=self.actor, project_id=made[0].id, **fields)
        else:
            self.row = create_project(
                actor=self.actor, company_id=company.id, status=ProjectStatus.IN_PROGRESS, **fields
            )
