"""The fact that one claim makes, before any other event has had its say."""

from typing import Any

from openclaw_memory.core.records.facts import OPEN_KINDS, Claim, Fact, Kind
from openclaw_memory.language import scorer

TOPICS: dict[Kind, str] = {
    "preference": "preferences",
    "rule": "behaviour",
    "fact": "facts",
    "decision": "decisions",
    "commitment": "commitments",
    "open_loop": "commitments",
}
UNSCORED, _PER_IMPORTANCE = 0.85, 0.15
"""The score of what a person, a tool or an earlier version chose to keep."""


def labels_of(claim: Claim) -> dict[str, Any]:
    labels = ("importance", "subjects", "about", "keys", "change", "follows")
    scored: dict[str, Any] = {"score": claim.score}
    if claim.score is None:
        subjects = scorer.subjects(scorer.score(claim.text))
        scored = {
            "score": UNSCORED + (claim.importance - 4) * _PER_IMPORTANCE,
            "subjects": subjects,
        }
    return {name: getattr(claim, name) for name in labels} | scored


def new_fact(claim: Claim, replaced: Fact | None) -> Fact:
    kind: Kind = next((kind for kind in TOPICS if kind == claim.kind), "fact")
    inherited = replaced.evidence if replaced and replaced.id in claim.cites else ()
    return Fact(
        id=claim.id,
        scope=claim.scope,
        kind=kind,
        content=claim.text,
        subject=claim.sender,
        speaker=claim.name,
        topic=claim.topic or TOPICS[kind],
        confidence=claim.confidence,
        status=claim.status,
        by=claim.by,
        created=claim.at,
        updated=claim.at,
        last_verified=claim.at,
        evidence=inherited + tuple(id for id in claim.cites if id != claim.replaces),
        claims=(claim.id,),
        sessions=(claim.session,),
        seq=claim.seq,
        pinned=bool(
            replaced and replaced.pinned and claim.by != "rules" and claim.status == "active"
        ),
        correction=claim.correction,
        due=claim.due if kind in OPEN_KINDS or not claim.verbatim else None,
        expires=claim.expires,
        alarm=claim.alarm,
        **labels_of(claim),
    )
