"""The adapters for the command-line tools of models: Claude Code, Codex, Gemini CLI and OpenCode."""
