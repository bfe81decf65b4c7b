"""Whether an agent's tools and jobs may promote facts, or only propose them."""

from openclaw_memory.core.config.loading import Config


def needs_librarian(config: Config, agent: str) -> bool:
    """True once another agent is a librarian, unless this is one too."""
    team = (config.for_agent(name) for name in ("main", *config.agents))
    has_one = any(other.enabled and other.knowledge.role == "librarian" for other in team)
    return has_one and config.for_agent(agent).knowledge.role != "librarian"
