# The exit code of a step whose standard output is the text of a StackError.
REFUSED = 3


class StackError(Exception):
    """A reason why Paperclip cannot run, as one sentence for the person who started it."""
