"""Hiring a model agent, testing it, and its cool-down."""

from datetime import timedelta

from django.utils import timezone
from rest_framework import serializers

from agents.models import Agent
from paperclip.adapters.cooldowns import cool_down
from paperclip.adapters.registry import account_of
from paperclip.adapters.services import cool_down_of
from paperclip.dashboard.forms.adapters import setting_for
from paperclip.lib.rest.serializers import ApiSerializer

NO_STREAM = "does not report usage as it runs"


def hire_claude(board, tmp_path, **settings):
    settings = {"command": str(tmp_path / "claude"), **settings}
    typed = {f"claude_local.{key}": value for key, value in settings.items()}
    board.submit("/ACME/agents/new", {"name": "Ada", "adapter_type": "claude_local", **typed})
    return Agent.objects.get(name="Ada")


def test_rare_settings_are_folded_until_one_is_used(board, tmp_path):
    group = board.get("/ACME/agents/new").context["form"].adapters["claude_local"]
    assert [field.label for field in group.main] == ["Model", "Environment", "Working directory", "Allowed domains"]
    assert {"Base URL", "Writable paths"} <= {field.label for field in group.rare}
    assert not group.is_unfolded
    agent = hire_claude(board, tmp_path, model="sonnet")
    assert agent.adapter_config == {"model": "sonnet", "command": str(tmp_path / "claude")}
    assert 'id="more-claude_local" open' in board.get(f"{agent.get_absolute_url()}/edit").text


def test_a_setting_with_no_label_is_named_in_words():
    class Config(ApiSerializer):
        max_page_size = serializers.IntegerField()

    assert [setting_for(*field).field.label for field in Config().fields.items()] == ["Max page size"]


def test_testing_an_agent_says_what_is_missing(world, board, tmp_path, answering_worker):
    url = hire_claude(board, tmp_path).get_absolute_url()
    shown = board.submit(url, do="test_agent").text
    assert "Its runs would fail" in shown
    assert "npm install -g @anthropic-ai/claude-code" in shown
    assert NO_STREAM not in shown
    assert NO_STREAM in board.get(world.backend.get_absolute_url()).text


def test_a_cool_down_is_shown_and_can_be_lifted(board, tmp_path):
    agent = hire_claude(board, tmp_path)
    cool_down(agent, account_of(agent), "", "The quota is spent.", timezone.now() + timedelta(hours=2), answered=False)
    assert "The quota is spent." in board.get(agent.get_absolute_url()).text
    assert "End the cool-down" not in board.submit(agent.get_absolute_url(), do="end_cool_down").text
    assert cool_down_of(agent) is None


def test_a_whole_command_line_is_refused_as_the_command(board):
    shown = board.submit("/ACME/agents/new", {"name": "Ada", "process.command": "sh agent.sh --fast"}).text
    assert "Give only the program here: “sh”. Put “agent.sh --fast” in the arguments." in shown
    assert not Agent.objects.filter(name="Ada").exists()
    board.submit("/ACME/agents/new", {"name": "Ada", "process.command": "/opt/on a worker/agent"})
    assert Agent.objects.get(name="Ada").adapter_config == {"command": "/opt/on a worker/agent"}


def test_an_external_agent_is_told_what_it_needs_and_promised_no_wakes(world, board):
    external = board.submit("/ACME/agents/new", {"name": "Ada", "adapter_type": "external"}).text
    launched = board.get(world.backend.get_absolute_url()).text
    assert ["It cannot work until it has one" in page for page in (external, launched)] == [True, False]
    assert ["Wakes at once" in page for page in (external, launched)] == [False, True]
