"""Writes an agent's skills to disk, and lists them for its prompt."""

import shutil
from pathlib import Path

from django.conf import settings

from agents.models import Agent
from paperclip.lib.front_matter import write_page
from paperclip.skills.models import Skill

ENTRY_FILE = "SKILL.md"
INTRODUCTION = "When one of these fits the work, read its file first. Paths in it are relative to its folder."


def files_of(skill: Skill) -> dict[str, bytes]:
    page = write_page({"name": skill.name, "description": skill.description} | skill.header, skill.body)
    return {ENTRY_FILE: page.encode()} | {file.path: bytes(file.content) for file in skill.files.all()}


def skills_directory(agent: Agent) -> Path:
    return settings.DATA_DIR / "skills" / str(agent.id)


def install_skills(agent: Agent) -> Path | None:
    """Write the agent's skills to disk, and return their folder, or None if the agent has no skills.

    They are written again for each run, because the last run may have changed them.
    """
    skills = list(agent.skills.prefetch_related("files"))
    if not skills:
        return None
    directory = skills_directory(agent)
    if directory.exists():
        shutil.rmtree(directory)
    for skill in skills:
        for name, content in files_of(skill).items():
            path = directory / skill.url_key / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o700 if content.startswith(b"#!") else 0o600)
    return directory


def describe_skills(agent: Agent) -> str:
    """List the skills for a prompt. Only descriptions are given, so that a skill costs few tokens until it is used."""
    lines = [
        f"- {name}: {' '.join(description.split())} ({skills_directory(agent) / key / ENTRY_FILE})"
        for key, name, description in agent.skills.order_by("url_key").values_list("url_key", "name", "description")
    ]
    return "\n".join(["# Your skills", "", INTRODUCTION, "", *lines]) if lines else ""
