"""Settings for facts and tools."""

from openclaw_memory.config.base import Section


class KnowledgeSettings(Section):
    """Facts, and the tools that change them."""
