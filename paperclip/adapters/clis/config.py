"""The `adapterConfig` settings that all CLI adapters share."""

import copy

from rest_framework import serializers

from paperclip.adapters.config_fields import hosts_field, list_field, number_field, switch_field, text_field
from paperclip.adapters.environment import Environment
from paperclip.adapters.process import ProcessConfig
from paperclip.lib.rest.serializers import ApiSerializer
from paperclip.lib.text import BODY_LIMIT

DEFAULT_SESSION_TOKENS = 100_000


def name_field(label: str, help_text: str) -> serializers.RegexField:
    """Return a field for a word that goes on a command line, where it must not look like an option."""
    messages = {"invalid": "Give one word, which does not start with a dash."}
    return serializers.RegexField(
        r"^\w\S*$",
        label=label,
        help_text=help_text,
        required=False,
        allow_blank=True,
        max_length=200,
        error_messages=messages,
    )


def env_field(key_variable: str) -> Environment:
    help_text = f"For an API key, set {key_variable}, best as ${{secret:key}}. Otherwise the CLI's login is used."
    return Environment(label="Environment", help_text=help_text, required=False)


def turns_field() -> serializers.IntegerField:
    return number_field("Turns per run", "The most model requests in one run. Empty or 0: no limit.", 0, 100_000)


class CliConfig(ApiSerializer):
    model = name_field("Model", "Empty: the CLI's default.")
    env = env_field("the provider's variable")
    base_url = serializers.RegexField(
        r"^https?://[^\s/@?#]+(/[^\s?#]*)?$",
        label="Base URL",
        help_text="For a local model or a gateway. Empty: the provider's own.",
        required=False,
        allow_blank=True,
        max_length=2000,
        error_messages={"invalid": "Give an http:// or https:// address, with no password or query in it."},
    )
    fallback_model = name_field("Fallback model", "Used while the account is rate-limited. Empty: the agent waits.")
    cwd = text_field("Working directory", "For tasks whose project has none. Empty: a folder of its own.")
    allowed_domains = hosts_field(
        "Allowed domains", "What it may reach besides Paperclip and its provider, such as a package registry."
    )
    network_access = switch_field("Whole network", "Lets it reach every host, and this machine's own ports.")
    instructions_file_path = text_field("Instructions file", "Read for each run, and added to its instructions.")
    prompt_template = text_field("Extra prompt", "Added to each prompt, with {{agent.name}} filled in.", BODY_LIMIT)
    session_limit_tokens = number_field(
        "Conversation limit in tokens", f"A longer one is not resumed. Empty: {DEFAULT_SESSION_TOKENS:,}.", 1, 10**8
    )
    command = text_field("Command", "The CLI's path, if it is not on PATH under its usual name.")
    extra_args = list_field("Extra arguments", "Added to the CLI's command line. Keep keys out of them.")
    disable_mcp = switch_field("Leave out Paperclip's tools", "It must then reach the API from its shell.")
    # DRF lists fields in the order of their creation, so these are copied to make them come last.
    read_paths = copy.deepcopy(ProcessConfig._declared_fields["read_paths"])
    write_paths = copy.deepcopy(ProcessConfig._declared_fields["write_paths"])
    timeout_sec = copy.deepcopy(ProcessConfig._declared_fields["timeout_sec"])
    grace_sec = copy.deepcopy(ProcessConfig._declared_fields["grace_sec"])
