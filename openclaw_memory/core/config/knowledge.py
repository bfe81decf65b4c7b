"""Settings for facts and tools."""

from typing import Literal

from pydantic import Field

from openclaw_memory.core.config.base import ConfigTable


class KnowledgeSettings(ConfigTable):
    """Facts, and the tools that change them."""

    extract: bool = Field(True, description="Off: facts come only from tools and commands.")
    standing_budget: int = Field(
        1500, ge=0, description="The most tokens that standing facts may take in boot."
    )
    role: Literal["reader", "operator", "librarian"] = Field(
        "operator",
        description="A reader only searches. Once any agent is a librarian, the facts that other "
        "agents' tools write wait in staging for it.",
    )
