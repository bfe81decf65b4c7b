"""The HTTP client for every server that is sent what people wrote: models and embedders."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from openclaw_memory.core.errors import Unavailable

if TYPE_CHECKING:
    import httpx


def http_client(
    url: str, timeout: float | None, headers: Mapping[str, str] | None = None
) -> "httpx.AsyncClient":
    """Call it in a thread: httpx and the trusted certificates are slow to load."""
    import httpx

    # A proxy named in the environment would see a local server's traffic in the clear.
    trust_env = url.lower().startswith("https:")
    try:
        return httpx.AsyncClient(headers=headers, timeout=timeout, trust_env=trust_env)
    except (httpx.InvalidURL, ValueError, ImportError) as error:
        raise Unavailable("the proxy that the environment names is unusable") from error
