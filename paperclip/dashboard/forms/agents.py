from typing import Any

from django import forms

from agents.forms.base import EditForm
from agents.models import Agent
from paperclip.adapters.environment import redacted
from paperclip.adapters.registry import all_adapters
from paperclip.company.services.agents import SCHEDULE_FIELDS, hire_agent, update_agent
from paperclip.dashboard.forms.adapters import Setting, SettingsGroup, setting_for
from paperclip.lib.forms import Prose, Reference, TimeZone, model_field
from paperclip.lib.schedule import LONGEST_INTERVAL_SEC

# The API lets these wait until later, but a person who leaves one empty has overlooked it.
NEEDED = {"process": "process.command", "http": "http.url"}


class AgentForm(EditForm):
    """Has the settings of every adapter, as `adapter.key`. Only those of the chosen one count."""

    name = model_field(Agent, "name")
    role = model_field(Agent, "role")
    title = model_field(Agent, "title", label="Job title")
    reports_to_id = Reference(label="Reports to")
    capabilities = Prose(rows=2, label="What it is good at", help_text="Its colleagues read this when they delegate.")
    instructions = Prose(rows=4, help_text="Only this agent and admins see these.")
    adapter_type = forms.ChoiceField(label="Runs as", initial="process")
    worker_queue = model_field(
        Agent, "worker_queue", help_text="Only for several machines. Empty: any worker launches it."
    )
    timer_enabled = model_field(
        Agent, "timer_enabled", label="Wake on a timer", help_text="With nothing to do, no run starts."
    )
    wake_on_demand = model_field(Agent, "wake_on_demand", label="Wake on events")
    proactive = model_field(Agent, "proactive")
    interval_sec = model_field(
        Agent, "interval_sec", label="Interval (seconds)", min_value=1, max_value=LONGEST_INTERVAL_SEC
    )
    cron = model_field(Agent, "cron", label="Or a cron expression", help_text="Such as 0 9 * * 1-5.")
    timezone = TimeZone(label="Time zone of the cron expression")

    def prepare(self) -> None:
        below = {str(pk) for pk, agent in self.viewer.agents.items() if self.row and self.row.includes(agent)}
        managers = [choice for choice in self.viewer.agent_choices if choice[0] not in below]
        self.offer("reports_to_id", managers, empty="The Board")
        self.offer("adapter_type", [(name, adapter.label) for name, adapter in all_adapters().items()])
        self.sources = {
            f"{name}.{key}": source
            for name, adapter in all_adapters().items()
            for key, source in adapter.Config().fields.items()
        }
        self.settings = {name: setting_for(name.partition(".")[2], source) for name, source in self.sources.items()}
        self.fields |= {name: setting.field for name, setting in self.settings.items()}
        first = {"reports_to_id": managers[0][0]} if managers else {"role": "ceo"}
        self.initial = {"timezone": self.viewer.company.timezone, **first}

    def stored(self, name: str) -> Any:
        if name not in self.settings:
            return super().stored(name)
        adapter_type, _, key = name.partition(".")
        value = redacted(self.row.adapter_config).get(key) if adapter_type == self.row.adapter_type else None
        return None if value is None else self.settings[name].show(value)

    def clean(self) -> None:
        super().clean()
        self.require_free_name(self.viewer.company.agents.all())
        chosen = self.cleaned_data.get("adapter_type")
        needed = NEEDED.get(chosen or "", "")
        is_new = needed and {"adapter_type", needed} & self.changes.keys()
        if is_new and not (self.cleaned_data.get(needed) or self.has_error(needed)):
            self.add_error(needed, "The agent cannot run without this.")
        # The service merges by key, so a new adapter gets all its fields.
        # Otherwise it would inherit the old one's values.
        given = self.cleaned_data if "adapter_type" in self.changes else self.changes
        typed = {name: given[name] for name in self.settings if name in given and name.startswith(f"{chosen}.")}
        self.changes = {name: value for name, value in self.changes.items() if name not in self.settings}
        if config := {
            name.partition(".")[2]: self.read(name, self.settings[name], text) for name, text in typed.items()
        }:
            self.changes["adapter_config"] = config

    def read(self, name: str, setting: Setting, typed: Any) -> Any:
        try:
            return setting.value_of(typed, self.sources[name])
        except forms.ValidationError as error:
            self.add_error(name, error)
            return None

    @property
    def profile(self) -> list[forms.BoundField]:
        return self.some(["name", "role", "title", "reports_to_id", "capabilities", "instructions"])

    @property
    def schedule(self) -> list[forms.BoundField]:
        return self.some(SCHEDULE_FIELDS)

    @property
    def adapters(self) -> dict[str, SettingsGroup]:
        return {kind: self.group(kind) for kind in all_adapters()}

    def group(self, kind: str) -> SettingsGroup:
        names = [name for name in self.settings if name.startswith(f"{kind}.")]
        main = [f"{kind}.{key}" for key in all_adapters()[kind].main_settings] or names
        return SettingsGroup(self.some(main), self.some(name for name in names if name not in main))

    def perform(self) -> None:
        self.save(hire_agent, update_agent, self.changes)
