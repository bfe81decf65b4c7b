"""The model behind the example bots: Ollama, or any OpenAI-compatible server."""

import os

import httpx

SYSTEM = "You are a friendly assistant in a chat. Keep your answers short."


async def complete(messages: list[dict[str, str]]) -> str:
    url = os.environ.get("MODEL_URL", "http://127.0.0.1:11434/v1").rstrip("/")
    key = os.environ.get("MODEL_KEY")
    async with httpx.AsyncClient(timeout=120) as client:
        response = await client.post(
            f"{url}/chat/completions",
            json={"model": os.environ.get("MODEL", "qwen3:4b"), "messages": messages},
            headers={"Authorization": f"Bearer {key}"} if key else {},
        )
    return response.raise_for_status().json()["choices"][0]["message"]["content"] or "…"
