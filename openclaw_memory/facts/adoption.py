"""Hands the lines of a hand-written MEMORY.md over to be curated as facts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core import disk
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.records.chat import PERSON
from openclaw_memory.core.records.facts import Claim
from openclaw_memory.facts.editing import Facts
from openclaw_memory.facts.files.pages import Pages
from openclaw_memory.facts.gate import MAX_FACT_CHARS
from openclaw_memory.facts.validation import checked_name
from openclaw_memory.markdown import blocks
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.markdown.documents import Document

_HEADING = re.compile(r"#{1,6} +(.*)")
_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)]) +(?:\[ \] )?")
_NOT_PROSE = re.compile(r"\s|[|>]|---|===|<|!\[")
_FENCES = ("```", "~~~")
_IMPORTANCE = 4
_ATTEMPTS = 20


@dataclass
class Adoption:
    """What adopting would do. Nothing changes until `carry_out`."""

    facts: Facts
    document: Document
    claims: list[Claim]
    left: str
    """Code, tables and whatever else is not a statement stay the person's own."""
    after: str

    @classmethod
    def of(cls, facts: Facts, scope: str) -> "Adoption":
        layout, zone = facts.store.layout, facts.settings.zone
        facts.store.flush()
        document = Document(layout.markdown(scope) / "MEMORY.md")
        claims, left, heading, waiting = [], list[str](), "", ""
        for piece in _pieces(document.parsed.before + document.parsed.after):
            if found := _HEADING.match(piece):
                heading, waiting = found[1].strip() if piece.startswith("##") else "", piece
            elif text := _statement(piece, facts):
                claim = facts.claim(scope, text, facts.clock(), "hand", importance=_IMPORTANCE)
                sender = scope.removeprefix(PERSON) if scope.startswith(PERSON) else None
                claims.append(
                    replace(claim, sender=sender, topic=_topic(heading), correction=False)
                )
            elif piece.strip() or (left and not waiting and left[-1].strip()):
                left += (waiting, piece)
                waiting = ""
        scopes = [
            s for s in facts.snapshots.linked(scope) if layout.markdown(s) == document.path.parent
        ]
        page = Pages(scopes, layout, zone).update(facts.snapshots.preview(scope, claims))[0]
        own = "".join(left).rstrip() + "\n\n" if "".join(left).strip() else ""
        block = blocks.render(
            page.sections, whose=layout.whose(scope, facts.snapshots.linked(scope))
        )
        after = own + (block.text("" if own else page.title) if block else "")
        return cls(facts, document, claims, own, after)

    def carry_out(self) -> Path:
        """Returns the backup. The facts are safe in the journal before any line leaves the file."""
        store, path = self.facts.store, self.document.path
        with store.file_lock():
            if Document(path).text != self.document.text:
                raise Unavailable(f"{path} changed meanwhile; nothing was adopted, so try again")
            backup = path.with_name(f"{path.name}.{self.facts.clock():%Y%m%dT%H%M%S}.bak")
            disk.replace(backup, self.document.data, durable=True)
            store.commit(self.claims[0].scope, self.claims)
            store.journal.sync()
            keeper = Keeper.of(store.layout)
            try:
                is_done = any(self._take_lines_out(keeper) for _ in range(_ATTEMPTS))
            finally:
                keeper.settle(is_last=True)
        store.flush()
        if not is_done:
            raise Unavailable(f"{path} changed meanwhile; its lines are facts now, and still in it")
        return backup

    def _take_lines_out(self, keeper: Keeper) -> bool:
        """What has been added at the end since they were read stays."""
        now, was = Document(self.document.path), self.document.text
        return now.text.startswith(was) and now.write(self.left + now.text[len(was) :], keeper)


def _pieces(text: str) -> Iterator[str]:
    """Headings, list items with what is indented under them, paragraphs, and fenced code."""
    piece, fence = "", ""
    for line in text.splitlines(keepends=True):
        is_opening = not line.strip() or _HEADING.match(line) or _ITEM.match(line)
        is_closed = not piece.strip() or _HEADING.match(piece) or piece.startswith(_FENCES)
        if piece and not fence and (is_opening or is_closed or line.startswith(_FENCES)):
            yield piece
            piece = ""
        piece += line
        if line.lstrip().startswith(fence or _FENCES):
            fence = "" if fence else line.lstrip()[:3]
    yield piece


def _statement(piece: str, facts: Facts) -> str | None:
    if _NOT_PROSE.match(piece) or any(mark in piece for mark in (*_FENCES, "<!--", "|")):
        return None
    item = _ITEM.match(piece)
    text = " ".join(sanitise(piece[item.end() if item else 0 :], facts.settings).split())
    return text if len(text) <= MAX_FACT_CHARS else None


def _topic(heading: str) -> str | None:
    name = "-".join(re.findall(r"[^\W_]+", heading.lower()))[:50]
    return checked_name("a heading", f"{name}-notes" if len(name) < 5 else name) if name else None
