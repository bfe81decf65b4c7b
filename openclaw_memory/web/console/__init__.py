"""The operator's console: a page at `/`, and the JSON that only it reads."""

from openclaw_memory.web.console.routes import add_console

__all__ = ["add_console"]
