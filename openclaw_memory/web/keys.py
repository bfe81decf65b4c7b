"""The service's two secrets. Each comes from the environment, or is made once and kept."""

import logging
import os
from pathlib import Path
from secrets import token_urlsafe

from openclaw_memory.core import disk
from openclaw_memory.core.errors import ConfigError
from openclaw_memory.core.guard import describe

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "OPENCLAW_MEMORY_TOKEN"
PROXY_KEY_VARIABLE = "OPENCLAW_MEMORY_PROXY_KEY"


def token_file(workspace: Path) -> Path:
    return workspace / ".openclaw" / "memory" / "token"


def proxy_key_file(workspace: Path) -> Path:
    return token_file(workspace).with_name("proxy-key")


def load_token(workspace: Path) -> str:
    """The secret that opens every route."""
    return _load(TOKEN_VARIABLE, token_file(workspace))


def load_proxy_key(workspace: Path) -> str:
    """The secret for model clients, which opens only the proxy."""
    return _load(PROXY_KEY_VARIABLE, proxy_key_file(workspace))


def _load(variable: str, path: Path) -> str:
    if key := os.environ.get(variable, "").strip():
        return _checked(key, variable)
    try:
        if not _stored(path):
            with disk.lock(path.with_name("keys.lock"), wait=5):
                if not _stored(path):
                    disk.replace(path, f"{token_urlsafe(32)}\n".encode(), durable=True)
        return _checked(_stored(path), str(path))
    except OSError as error:
        cause = describe(error)
        log.warning("a secret lasts for this run only (%s); set %s to choose one", cause, variable)
        return token_urlsafe(32)


def _stored(path: Path) -> str:
    return disk.read_text(path).strip() if path.exists() else ""


def _checked(key: str, source: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{source} must hold one line of ASCII, since it is sent in a header")
    return key
