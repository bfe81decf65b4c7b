"""Turns what a person changed in our block into journal events."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core.records.base import event_id, short_id
from openclaw_memory.core.records.facts import Claim, Fact, Mark, Note
from openclaw_memory.facts.editing import Facts
from openclaw_memory.facts.notes import Notes
from openclaw_memory.facts.snapshots import FactSnapshot
from openclaw_memory.facts.validation import checked_text
from openclaw_memory.markdown.documents import Document

_BY = "hand"


def hand_edits(
    document: Document, drawn: Collection[str], known: FactSnapshot, facts: Facts, notes: Notes
) -> Iterator[Claim | Mark | Note]:
    """`drawn` are the ids in the revision that was edited, so newer lines are not missed in it.

    Lines whose ids are unknown were forgotten, and nothing comes of them. The same saved file
    always gives the same event ids, so it does not matter who notices it, or how often.
    """
    lines = document.parsed.lines
    changes = {line.id: line.text for line in lines if line.is_edited}
    changes |= dict.fromkeys(set(drawn) - {line.id for line in lines}, "")
    if not changes:
        return
    # A note edited by hand cites its earlier wordings, whose ids an editor may still show.
    things: dict[str, Fact | Note] = {
        short_id(id): note for note in known.notes if note.replaces for id in note.cites
    }
    things |= {short_id(note.id): note for note in known.notes}
    things |= {short_id(claim): known.facts[id] for claim, id in known.fact_of.items()}
    for id, text in changes.items():
        thing, text = things.get(id), text if sanitise(text, facts.settings).strip() else ""
        event: Claim | Mark | Note | None
        if isinstance(thing, Fact):
            event = _of_fact(_as_last_edited(thing, known), text, facts)
        elif thing and text:
            text = checked_text(text, facts.settings, None)
            event = None if text == thing.text else _rewritten(thing, text)
        else:
            event = thing and notes.mark([thing], "retire", _BY)
        if event:
            yield replace(event, id=event_id(event.scope, _BY, id, str(document.stamp)))


def _of_fact(fact: Fact, text: str, facts: Facts) -> Claim | Mark | None:
    if not text:
        return None if fact.reason == "retired" else facts.mark(fact, "retire", _BY)
    if fact.status == "historical" or checked_text(text, facts.settings, None) == fact.content:
        return None
    return facts.revision(fact, text, _BY)


def _as_last_edited(fact: Fact, known: FactSnapshot) -> Fact:
    """An editor that has not reloaded still shows the id from before its first save."""
    for _ in known.facts:
        later = known.facts.get(fact.superseded_by or "")
        if not later or later.by != _BY:
            break
        fact = later
    return fact


def _rewritten(note: Note, text: str) -> Note:
    return replace(note, text=text, by=_BY, replaces=note.id, cites=(*note.cites, note.id))
