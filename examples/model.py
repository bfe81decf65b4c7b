"""The model behind the example bots: Ollama, or any OpenAI-compatible server."""

import logging
import os

import httpx

SYSTEM = "You are a friendly assistant in a chat. Keep your answers short."


async def complete(messages: list[dict[str, str]]) -> str:
    url = os.environ.get("MODEL_URL", "http://127.0.0.1:11434/v1").rstrip("/")
    key = os.environ.get("MODEL_KEY")
    model = os.environ.get("MODEL", "qwen3:4b")
    try:
        async with httpx.AsyncClient(timeout=120, trust_env=url.startswith("https:")) as client:
            response = await client.post(
                f"{url}/chat/completions",
                json={"model": model, "messages": messages},
                headers={"Authorization": f"Bearer {key}"} if key else {},
            )
        response.raise_for_status()
    except httpx.HTTPError as error:
        logging.error("%s did not answer; check MODEL and MODEL_URL: %r", model, error)
        return "Sorry, my model is not answering."
    # No platform takes an empty message.
    return (response.json()["choices"][0]["message"]["content"] or "").strip() or "…"
