"""Settings for the heartbeat, its jobs and the model that they may use."""

from pydantic import Field

from openclaw_memory.config.base import Section


class HeartbeatSettings(Section):
    """When upkeep runs."""

    enabled: bool = Field(True, description="Off: heartbeats skip this agent.")


class SignalSettings(Section):
    """Reminders and notices for the host to deliver."""


class LlmSettings(Section):
    """An optional model for upkeep. Without this table, rules do the work."""
