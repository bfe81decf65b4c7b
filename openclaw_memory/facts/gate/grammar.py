"""Finds the shape of a clause, if it is one in which people say something lasting.

A clause comes in lower case. Its opening words give its frame ("I'm really not" is `is`), and the
shapes of that frame are tried in order on the rest.
"""

import re
from functools import cache

from openclaw_memory.facts.gate import first_person, other_subjects
from openclaw_memory.facts.gate import word_classes as w
from openclaw_memory.facts.gate.shape import Shape
from openclaw_memory.facts.gate.word_classes import (
    ADVERBS,
)

_FRAMES = {
    frame: tuple(shapes.values())
    for frame, shapes in (first_person.FRAMES | other_subjects.FRAMES).items()
}
_AUXILIARIES = {
    "is": "'m m 're am are",
    "has": "'ve ve have haven't",
    "would": "'d d would",
    "will": "'ll ll will",
    "does not": "don't dont won't wont wouldn't couldn't couldnt",
    "cannot": "can can't cant cannot shouldn't",
}
_FRAME_OF = {word: frame for frame, words in _AUXILIARIES.items() for word in words.split()}
_SUBJECT = (
    rf"(?:(?P<owner>my|our) |(?:i|we)(?P<short>'m|'re|'ve|'d|'ll|(?<=i)(?:m|ve|d|ll))? {ADVERBS}"
    r"(?:(?P<long>am|are|have(?:n't)?|would(?:n't)?|will|won'?t|do(?:n'?t)?|can(?:'?t|not)?"
    rf"|shouldn't|couldn'?t(?= care)) {ADVERBS})?"
    rf"(?:(?P<not>not|never|no longer) {ADVERBS})?(?P<been>been {ADVERBS})?)"
)
_POLITELY = (
    r"(?:(?:i(?:'d| would)? (?:want|need|like) you to|(?:can|could|would) you"
    r"|you (?:should|must|need to|have to)) )?(?:please,? |pls |just (?!moved))?"
)


class _Grammar:
    def __init__(self) -> None:
        self.subject, self.politely = re.compile(_SUBJECT), re.compile(_POLITELY)
        self.habitually, self.firmly = re.compile(w.HABITUALLY), re.compile(w.FIRMLY)
        self.may_be_about_a_thing = re.compile(
            r" (?:me|my|i)\b|due|deadline|question|must|breaker|no-go|(?:ed|done|sent|paid)\W*$"
        )
        self.frames = {
            frame: re.compile("|".join(f"({shape.pattern})" for shape in shapes))
            for frame, shapes in _FRAMES.items()
        }

    def shape(self, frame: str, clause: str, start: int) -> Shape | None:
        match = self.frames[frame].match(clause, start)
        return _FRAMES[frame][match.lastindex - 1] if match and match.lastindex else None


_grammar = cache(_Grammar)


def shape_of(clause: str) -> Shape | None:
    """The first shape that the start of this clause has."""
    grammar = _grammar()
    subject = grammar.subject.match(clause)
    if subject and (shape := _of_the_speaker(grammar, subject, clause)):
        return shape
    polite = grammar.politely.match(clause)
    start = polite.end() if polite else 0
    shape = grammar.shape("commands", clause, start) if start or not subject else None
    if shape is None and not subject and grammar.may_be_about_a_thing.search(clause):
        return grammar.shape("thing", clause, 0)
    return shape


def _of_the_speaker(grammar: _Grammar, subject: re.Match[str], clause: str) -> Shape | None:
    start, opening = subject.end(), subject[0]
    if subject["owner"]:
        return grammar.shape("owns", clause, start)
    frame = "is" if subject["been"] else _FRAME_OF.get(subject["short"] or subject["long"], "does")
    is_negated = subject["not"] or subject["long"] == "haven't"
    if "still" in opening and (shape := grammar.shape("still", clause, start)):
        return shape if frame != "does not" else None
    if is_negated and frame == "has":
        shape = grammar.shape("has", clause, start)
        if shape and shape.kind == "decision":
            return shape._replace(kind="open_loop", most_words=40)  # "I haven't decided".
        return shape if shape and shape.kind == "preference" else None
    if frame == "would" and "rather " in opening:
        start = opening.index("rather ")
    elif is_negated and frame in ("does", "will", "would"):
        frame = "does not"
    elif (
        frame == "cannot" and subject["long"] == "can" and not is_negated and "only" not in opening
    ):
        return None
    shape = grammar.shape(frame, clause, start)
    if shape and shape.importance == 2 and opening.startswith("we"):
        shape = None  # "We meet at six" may be a plan, or a story.
    if shape is None and frame in ("does", "is") and grammar.firmly.search(opening):
        return grammar.shape("firmly", clause, start)
    is_weak = (
        shape is None or shape.importance < 3 or (shape.kind == "commitment" and frame == "will")
    )
    if is_weak and frame in ("does", "will") and grammar.habitually.search(opening):
        return grammar.shape("habitually", clause, start)
    return shape
