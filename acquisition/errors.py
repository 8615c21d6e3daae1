"""The error that commands show as one line."""


class InputError(Exception):
    """Something that the user gave us cannot be used. The message names it and the cause."""
