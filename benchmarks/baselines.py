"""What the product is measured against. None of it uses the product's ranking."""

import math
import os
import re
import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

import Stemmer

from benchmarks.datasets import Line
from openclaw_memory.language.languages import FUNCTION_WORDS
from openclaw_memory.runtime.pools import Pools
from openclaw_memory.search.embeddings.local import DEFAULT_MODEL, LocalEmbedder

_STOP_WORDS = FUNCTION_WORDS["english"] | {"s", "t", "m", "d", "ll", "re", "ve"}
_stem = Stemmer.Stemmer("english").stemWords


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _STOP_WORDS]


class Bm25:
    """Stems, stop words and an OR query, over each message with its speaker's name."""

    def __init__(self, lines: Sequence[Line], k1: float = 1.2, b: float = 0.75) -> None:
        documents = [_stem(_words(f"{line.speaker} {line.text}")) for line in lines]
        mean = sum(map(len, documents)) / len(documents)
        self._size = len(lines)
        self._postings: dict[str, dict[str, float]] = defaultdict(dict)
        for line, terms in zip(lines, documents, strict=True):
            for term, count in Counter(terms).items():
                norm = k1 * (1 - b + b * len(terms) / mean)
                self._postings[term][line.id] = count * (k1 + 1) / (count + norm)

    def search(self, query: str, limit: int) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for term in dict.fromkeys(_stem(_words(query))):
            holders = self._postings[term]
            rarity = math.log(1 + (self._size - len(holders) + 0.5) / (len(holders) + 0.5))
            for id, weight in holders.items():
                scores[id] += rarity * weight
        return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]


class Fts5:
    """SQLite's full-text index of the text alone, in RAM and fully merged: its best case."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE messages USING fts5(text, tokenize = 'porter')")
        self._db.executemany("INSERT INTO messages VALUES (?)", ((line.text,) for line in lines))
        self._db.execute("INSERT INTO messages (messages) VALUES ('optimize')")

    def search(self, query: str, limit: int) -> list[int]:
        match = " OR ".join(f'"{word}"' for word in _words(query)) or '""'
        sql = "SELECT rowid FROM messages WHERE messages MATCH ? ORDER BY rank LIMIT ?"
        return [id for (id,) in self._db.execute(sql, (match, limit))]


class Tantivy:
    """A native engine on the same terms, to show what one could save."""

    is_installed = find_spec("tantivy") is not None

    def __init__(self, lines: Iterable[Line]) -> None:
        from tantivy import Document, Index, SchemaBuilder

        self._index = Index(
            SchemaBuilder().add_text_field("text", tokenizer_name="en_stem").build()
        )
        writer = self._index.writer(num_threads=1)
        for line in lines:
            writer.add_document(Document(text=line.text))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def search(self, query: str, limit: int) -> object:
        parsed = self._index.parse_query(" ".join(_words(query)), ["text"])
        return self._index.searcher().search(parsed, limit, count=False).hits


class Mem0:
    """mem0 with no LLM, embedded Qdrant and the same MiniLM as the product's."""

    is_installed = find_spec("mem0") is not None

    def __init__(self, folder: str) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
        from mem0 import Memory

        # It insists on building clients for both, but neither is ever called.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": f"{folder}/history.db",
            }
        )
        self._memory.embedding_model = _MiniLm()

    def add(self, line: Line) -> None:
        message = {"role": line.role, "content": f"{line.speaker}: {line.text}"}
        self._memory.add([message], user_id="bench", metadata={"line": line.id}, infer=False)

    def search(self, query: str, limit: int) -> list[str]:
        found = self._memory.search(query, filters={"user_id": "bench"}, top_k=limit)
        return [result["metadata"]["line"] for result in found["results"]]


@contextmanager
def mem0_with(lines: Iterable[Line]) -> Iterator[Mem0]:
    with tempfile.TemporaryDirectory() as folder:
        mem0 = Mem0(folder)
        for line in lines:
            mem0.add(line)
        yield mem0


class _MiniLm:
    def __init__(self) -> None:
        self._model = LocalEmbedder(DEFAULT_MODEL, Pools().lane("embedding"))

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return list(map(float, self._model.embed_now(text[:2000])))

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return [self.embed(text) for text in texts]
