"""Settings for chat commands."""

from pydantic import Field

from openclaw_memory.core.config.base import ConfigTable


class CommandSettings(ConfigTable):
    """Commands that let the people in a chat control their memory."""

    enabled: bool = Field(False, description="Answer /memory, /remember and /forget.")
