"""Discord. The hook is in `.discordpy`, which needs discord.py."""

from openclaw_memory_adapters.discord.interactions import DiscordInteractions
from openclaw_memory_adapters.discord.wire import SLASH_COMMANDS

__all__ = ["SLASH_COMMANDS", "DiscordInteractions"]
