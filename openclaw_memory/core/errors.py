"""What explicit calls raise. Each message names the cause and, where there is one, the remedy."""


class MemoryFault(Exception):
    """The base of every error that this package raises on purpose."""


class ConfigError(MemoryFault, ValueError):
    """The settings cannot be used."""


class InvalidInput(MemoryFault, ValueError):
    """An argument, request or file is malformed or past a limit. Nothing of it was stored."""


class NotFound(MemoryFault, LookupError):
    """Nothing that the caller may see has that name."""


class NotAllowed(MemoryFault):
    """The caller's chat may not do this."""


class Unavailable(MemoryFault):
    """The store cannot do this now: a full disk, a held lock, a database that is away."""
