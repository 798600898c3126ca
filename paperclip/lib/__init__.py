"""General helpers that know none of Paperclip's models."""
