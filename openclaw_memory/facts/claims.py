"""Turns what a reader found in a message into claims, given what earlier readers claimed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from msgspec.structs import asdict, replace

from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import ROOM
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import FLOOR, REMARKS, Claim
from openclaw_memory.facts.finding import Finding
from openclaw_memory.language.analysis import fold, terms

Reach = Literal["whole", "amends", "adds"]
"""A reading stands for the whole message, alters only what it speaks of, or only adds."""

ASKED_CONFIDENCE, _STATED_CONFIDENCE = 0.95, 0.8
_DEFINING = 0.8
_NOTICEABLE = 0.1
"""A score that moves by less is not worth an event."""


def is_readable(message: Message) -> bool:
    """Only a person's own words describe them."""
    return message.role == "user" and not message.quoted


def first_claims(message: Message, findings: Sequence[Finding]) -> Iterator[Claim]:
    for place, found in enumerate(findings):
        if _is_worth_keeping(message, found):
            yield _claim(message, found, "", str(place), purpose="claim")


def further_claims(
    message: Message,
    findings: Sequence[Finding],
    stored: Sequence[Claim],
    reader: str,
    spared: Collection[str],
    reach: Reach,
) -> Iterator[Claim]:
    """What a second reading adds or changes. A statement that is read again keeps its id."""
    latest = {claim.rereads or claim.id: claim for claim in stored}
    unmatched = {id: claim for id, claim in latest.items() if claim.kind not in REMARKS}
    outdone = set(unmatched if reach == "whole" else ())
    for found in findings:
        if any(_says_the_same(claim, found) for claim in latest.values()):
            unmatched = {id: c for id, c in unmatched.items() if not _says_the_same(c, found)}
            continue
        overlapping = [id for id, claim in latest.items() if _overlap(claim.text, found.text)]
        if any(id in spared for id in overlapping):
            continue
        is_beside = found.kind in REMARKS and reach != "whole"
        id = None if is_beside else next((id for id in overlapping if id in unmatched), None)
        if id is None:
            if _is_worth_keeping(message, found):
                yield _claim(message, found, reader, str(len(stored)), found.kind, found.text)
            continue
        before = unmatched.pop(id)
        claim = replace(_claim(message, found, reader, before.id, found.text), rereads=id)
        if reach != "whole":
            claim = _amended(before, claim, may_alter=reach == "amends")
            outdone.update(it for it in overlapping if latest[it].text in claim.text)
        if replace(claim, id=before.id, seq=before.seq, cites=before.cites) != before:
            yield claim
    for id, claim in unmatched.items():
        if id in outdone and claim.score != 0 and id not in spared:
            nothing = Finding(text=claim.text, score=0)
            yield replace(_claim(message, nothing, reader, claim.id), rereads=id)


def by_source(claim: Claim, texts: Mapping[str, str]) -> Iterator[Claim]:
    """Labels that a model took from the other `texts` that it saw must be erased with those.

    So they go into a second claim, which cites them and does no more than label the first.
    """
    own, name = claim.cites[-1], fold(claim.about or "")
    texts = {own: texts[own], **texts}
    first_in = {term: id for id in reversed(texts) for term in terms(texts[id])}
    lent = {key: {first_in.get(term, own) for term in terms(key)} - {own} for key in claim.keys}
    namer = next((id for id, text in texts.items() if name in fold(text)), None)
    keys = tuple(key for key in claim.keys if not lent[key])
    yield replace(claim, keys=keys, about=claim.about if namer == own else None)
    lenders = {namer or own}.union(*lent.values()) - {own}
    if lenders and namer and (claim.score or 0) >= FLOOR and not claim.correction:
        id, cites = event_id(claim.scope, "labels", claim.id), (*sorted(lenders), own)
        yield replace(claim, id=id, cites=cites, rereads=claim.rereads or claim.id, replaces=None)


def _amended(before: Claim, claim: Claim, *, may_alter: bool) -> Claim:
    """A model knows nothing of explicit acts, or of what the gate read from the turns around."""
    is_a_gain = before.score is not None and before.score < min(FLOOR, claim.score or 0)
    if before.correction or before.slot or not (may_alter or is_a_gain):
        own = {name: getattr(claim, name) for name in ("id", "seq", "cites", "reader", "rereads")}
        return replace(before, **own, about=claim.about, keys=claim.keys)
    change = claim.change or (before.change and (claim.score or 0) >= _NOTICEABLE)
    expires, due = claim.expires or before.expires, claim.due or before.due
    return replace(claim, change=change, follows=before.follows, expires=expires, due=due)


def _claim(
    message: Message, found: Finding, reader: str, *key: str, purpose: str = "reading"
) -> Claim:
    version = message.edited_at.isoformat() if message.edited_at else ""
    is_defining = found.kind == "rule" or found.score >= _DEFINING
    shared = asdict(found)
    del shared["asked"], shared["source"]
    return Claim(
        id=event_id(message.scope, purpose, message.id, version, *key),
        scope=message.scope,
        at=message.at,
        session=message.session,
        cites=(found.source, message.id) if found.source else (message.id,),
        sender=message.sender,
        name=message.name,
        importance=5 if found.asked else 4 if is_defining else 3,
        confidence=ASKED_CONFIDENCE if found.asked else _STATED_CONFIDENCE,
        verbatim=True,
        reader=reader,
        **shared,
    )


def _is_worth_keeping(message: Message, found: Finding) -> bool:
    """Hints serve a person's direct chat, so a room has none."""
    if found.change or found.correction or found.kind in REMARKS:
        return True
    return found.score >= (FLOOR if message.scope.startswith(ROOM) else _NOTICEABLE)


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _says_the_same(claim: Claim, found: Finding) -> bool:
    if (claim.text, claim.kind, claim.replaces) != (found.text, found.kind, found.replaces):
        return False
    if claim.kind in REMARKS:
        return True
    if claim.score is None or (claim.score >= FLOOR) != (found.score >= FLOOR):
        return False
    labels = ("subjects", "change", "about", "keys", "expires")
    is_labelled_alike = all(getattr(claim, name) == getattr(found, name) for name in labels)
    return is_labelled_alike and abs(claim.score - found.score) < _NOTICEABLE
