"""Runs in nanobot's environment: feeds its agent loop as a channel would, and awaits each reply."""

import asyncio
import json
import sys

from nanobot.agent.loop import AgentLoop
from nanobot.agent.tools.registry import ToolRegistry
from nanobot.bus.events import InboundMessage
from nanobot.config.loader import load_config


async def main(messages):
    agent = AgentLoop.from_config(load_config(), tool_registry=ToolRegistry())
    running = asyncio.create_task(agent.run())
    for message in messages:
        if message.pop("temporary", False):
            agent.sessions.get_or_create_transient(f"{message['channel']}:{message['chat_id']}")
        await agent.bus.publish_inbound(InboundMessage(**message))
        while (await agent.bus.consume_outbound()).event is not None:
            pass
        await asyncio.sleep(0.05)  # Or the next message would join this turn.
    agent.stop()
    await running
    await agent.aclose()


asyncio.run(main(json.loads(sys.argv[1])))
