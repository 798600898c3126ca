"""The sample company of `paperclip demo`, and its scripted agents."""
