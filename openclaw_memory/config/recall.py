"""Settings for recall."""

from pydantic import Field

from openclaw_memory.config.base import Section


class RecallSettings(Section):
    """What is recalled before each reply."""

    enabled: bool = Field(True, description="Off: contexts hold boot and recent turns only.")
    budget: int = Field(1000, ge=0, description="The most tokens that the recall block may take.")
    deadline_ms: int = Field(
        250, gt=0, description="Past this, a context holds what is ready and is marked degraded."
    )


class EmbeddingSettings(Section):
    """Optional embeddings. Without this table, recall uses keywords alone."""
