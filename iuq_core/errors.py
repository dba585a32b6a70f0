"""The one exception that means the user must change something."""


class InputError(Exception):
    """A fault in the user's study, data or simulator. The message names the file or key, and the cure."""
