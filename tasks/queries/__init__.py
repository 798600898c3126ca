"""Functions that read tasks. They change no task."""
