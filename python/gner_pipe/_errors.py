"""The exceptions, whose messages are the command line's."""


class Error(Exception):
    """Any failure of gner-pipe."""


class InputError(Error, ValueError):
    """An option, a model or data that the caller can put right."""


class FileError(Error, OSError):
    """A file that could not be read or written."""
