"""Slack. The hook is in `.bolt`, which needs slack-bolt."""

from openclaw_memory_adapters.slack.events import SlackEvents

__all__ = ["SlackEvents"]
