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
from openclaw_memory.facts.snapshots import FactSnapshot
from openclaw_memory.facts.validation import checked_name
from openclaw_memory.markdown import blocks
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.markdown.documents import Document
from openclaw_memory.markdown.outline import Element, outline

_BULLET = re.compile(r"\s*\S+\s+(?:\[ \] )?")
_LISTS = ("bullet_list", "ordered_list")
_PROSE = ("paragraph", "list_item", *_LISTS)
_NOT_PROSE = re.compile(r"^(?:<|!\[)|<!--|```|\|")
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
    snapshot: FactSnapshot
    """The facts as they would then be."""

    @classmethod
    def of(cls, facts: Facts, scope: str) -> "Adoption":
        layout, zone = facts.store.layout, facts.settings.zone
        facts.store.flush()
        document = Document(layout.markdown(scope) / "MEMORY.md")
        claims, left, heading, waiting = [], list[str](), "", ""
        for piece, it in _pieces(document.parsed.before + document.parsed.after):
            if it and it.kind == "heading":
                heading, waiting = it.text if it.level > 1 else "", piece
            elif it and (text := _statement(piece, it, facts)):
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
        snapshot = facts.snapshots.preview(scope, claims)
        page = Pages(scopes, layout, zone).update(snapshot)[0]
        own = "".join(left).rstrip() + "\n\n" if "".join(left).strip() else ""
        block = blocks.render(
            page.sections, whose=layout.whose(scope, facts.snapshots.linked(scope))
        )
        after = own + (block.text("" if own else page.title) if block else "")
        return cls(facts, document, claims, own, after, snapshot)

    def carry_out(self) -> Path:
        """Returns the backup. The facts are safe in the journal before any line leaves the file."""
        store, path = self.facts.store, self.document.path
        with store.file_lock():
            if Document(path).text != self.document.text:
                raise Unavailable(f"{path} changed meanwhile; nothing was adopted, so try again")
            backup = path.with_name(f"{path.name}.{self.facts.clock():%Y%m%dT%H%M%S}.bak")
            disk.replace(backup, self.document.data, durable=True)
            store.commit(self.claims[0].scope, self.claims)
            store.make_durable()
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


def _pieces(text: str) -> Iterator[tuple[str, Element | None]]:
    """All of the text. A heading, or a paragraph or list item of prose, comes with its element."""
    lines, done = blocks.LINE_END.split(text), 0
    elements = list(outline(lines))
    other = {n for it in elements if it.kind not in _PROSE for n in range(it.start, it.end)}
    for it in elements:
        if it.start < done or it.kind in _LISTS:
            continue
        if it.end == elements[-1].end and "".join(lines[it.end : it.end + 1]).strip():
            break  # It may go on past what was parsed.
        yield from ((line, None) for line in lines[done : it.start])
        done = 1 + max(n for n in range(it.start, it.end) if n == it.start or lines[n].strip())
        is_prose = it.kind == "heading" or other.isdisjoint(range(it.start, done))
        yield "".join(lines[it.start : done]), it if is_prose else None
    yield "".join(lines[done:]), None


def _statement(piece: str, element: Element, facts: Facts) -> str | None:
    if _NOT_PROSE.search(piece):
        return None
    said = _BULLET.sub("", piece + " ", count=1) if element.kind == "list_item" else piece
    text = " ".join(sanitise(said, facts.settings).split())
    return text if len(text) <= MAX_FACT_CHARS else None


def _topic(heading: str) -> str | None:
    name = "-".join(re.findall(r"[^\W_]+", heading.lower()))[:50]
    return checked_name("a heading", f"{name}-notes" if len(name) < 5 else name) if name else None
