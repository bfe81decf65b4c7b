"""Stands in for a language model with answers that one gave earlier to the same prompts."""

import json
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any


class Replay:
    """`<key>.json` answers `<key>.prompt`. A prompt with no answer is written out."""

    name = "replay"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    async def complete(self, system: str, prompt: str, schema: Mapping[str, Any]) -> str:
        # By its messages alone, since the statements beside them depend on earlier answers.
        rows = map(json.loads, prompt.split("\n"))
        messages = "\n".join(f"{row['date']} {row['text']}" for row in rows if "n" in row)
        answer = self._folder / f"{blake2b(messages.encode(), digest_size=5).hexdigest()}.json"
        if answer.exists():
            return answer.read_text("utf-8")
        answer.with_suffix(".prompt").write_text(prompt, "utf-8")
        answer.with_name("instructions.txt").write_text(system, "utf-8")
        return '{"spans": []}'
