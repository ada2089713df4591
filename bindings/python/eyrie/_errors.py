"""The exceptions that eyrie raises. Each message names the cause and the place."""


class Error(Exception):
    """What all of eyrie's exceptions derive from."""


class CompileError(Error):
    """The model or a compiler option is wrong or unsupported."""


class LoadError(Error):
    """A file cannot be read or fetched, or is no sound module, or needs what is not here."""


class InputError(Error, ValueError):
    """An input, a buffer, a parameter, a name or an option is wrong."""


class StoppedError(Error):
    """Sound work was stopped: memory ran out, or the device could not start or was lost."""


class InternalError(Error):
    """A bug in eyrie."""
