"""A model proxy: memory for any client that can change its base URL."""

from openclaw_memory.web.proxy.routes import add_proxy

__all__ = ["add_proxy"]
