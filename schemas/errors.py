"""The two errors that are the user's to mend, so they are shown without a traceback."""


class AislewiseError(Exception):
    """A command can't go on. The message names the cause and, where there is one, the fix."""


class Unreadable(AislewiseError):
    """One record can't be read. The message becomes the reason of its dead letter."""
