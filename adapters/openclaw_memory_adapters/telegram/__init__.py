"""Telegram. The hooks are in `.aiogram` and `.ptb`, each of which needs its library."""

from openclaw_memory_adapters.telegram.webhook import TelegramWebhook

__all__ = ["TelegramWebhook"]
