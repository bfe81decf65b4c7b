"""What commands share: options, running a coroutine, JSON output, and errors without tracebacks."""

import errno
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import click

from openclaw_memory.core.errors import ConfigError, InvalidInput, MemoryFault

_P = ParamSpec("_P")
_F = TypeVar("_F", bound=Callable[..., Any])


class _BadInput(click.ClickException):
    exit_code = 2  # As for a mistake in the command line. Other failures give 1.


class _HomePath(click.Path):
    """Expands `~`, which a shell leaves alone in `--workspace=~/bot` and in a service's unit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(Path(value).expanduser(), param, ctx)


class _Address(click.types.StringParamType):
    name = "platform:id"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        # Tables print scopes, such as person:telegram:42, and people paste those.
        address = re.sub("^(?:person|room):", "", str(value))
        if not all(address.partition(":")):
            self.fail(f"{value!r} is not an address like telegram:42 or slack:T1:U7", param, ctx)
        return address


ADDRESS = _Address()


def workspace_options(function: _F) -> _F:
    """Adds `workspace: Path` and `config: Path | None`."""
    workspace = click.option(
        "--workspace",
        type=_HomePath(file_okay=False, path_type=Path),
        default="~/.openclaw/workspace",
        envvar="OPENCLAW_MEMORY_WORKSPACE",
        show_default=True,
        help="The folder that holds the memory.",
    )
    config = click.option(
        "--config",
        type=_HomePath(exists=True, dir_okay=False, path_type=Path),
        envvar="OPENCLAW_MEMORY_CONFIG",
        help="Settings, if not the workspace's .openclaw/memory.toml.",
    )
    return workspace(config(function))


agent_option = click.option(
    "--agent", metavar="ID", default="main", show_default=True, help="Whose memory."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def asynchronous(function: Callable[_P, Coroutine[Any, Any, None]]) -> Callable[_P, None]:
    """Lets a command be an `async def`. It goes below the click decorators."""

    @wraps(function)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> None:
        import asyncio  # Here, like msgspec below, so that --help does not wait for it.

        asyncio.run(function(*args, **kwargs))

    return run


def print_json(value: object) -> None:
    """Print records, dates, paths and plain data as UTF-8 JSON."""
    from msgspec import json

    click.echo(json.format(json.encode(value, enc_hook=_plain)))


def _plain(value: object) -> object:
    return list(value) if isinstance(value, list) else str(value)


@contextmanager
def explained_errors() -> Iterator[None]:
    """Turn the errors that a user can cause into one line and an exit code."""
    try:
        yield
    except (ConfigError, InvalidInput) as error:
        raise _BadInput(str(error)) from error
    except MemoryFault as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise  # As with `| head`; click ends quietly.
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise click.ClickException(cause) from error
