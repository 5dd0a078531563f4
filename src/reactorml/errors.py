"""The one exception that means a user's mistake."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, row or column, and the cure."""
