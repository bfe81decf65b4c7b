"""The write gate: which parts of a message will matter later. It needs no model."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.knowledge.deadlines import deadline
from openclaw_memory.knowledge.grammar import Shape, shape_of
from openclaw_memory.knowledge.slots import slot_of
from openclaw_memory.records.facts import OPEN_KINDS, Kind, Signal

MAX_FACT_CHARS = 1000
MAX_FINDINGS = 12
_READ_CHARS = 3000
"""People speak for themselves at the start of a message. What runs on past this was pasted."""
_SHORT_MESSAGE = 240
"""In a longer one, requests and prohibitions are the terms of one task."""
_MAX_CLAUSES = 6

_REMEMBER = re.compile(
    r"(?:(?:can|could|will|would) you (?:please )?remember(?= that| this:)"
    r"|(?:i (?:want|need) you to )?(?:please |pls |por favor,? |bitte |пожалуйста,? )?"
    r"(?:remember|keep in mind|bear in mind|don'?t forget|do not forget|make a note|note(?= that)"
    r"|for future reference|recuerda|recuerde|acuérdate(?: de)?|no olvides|lembr[ea](?:-se|-te)?(?: de)?"
    r"|não (?:se )?esqueça|(?:souviens|rappelle)-toi|retiens|n'oublie pas|merke? dir|denk daran"
    r"|vergiss nicht|ricorda(?:ti)?|onthoud?|zapamiętaj|pamiętaj|запомни(?:те)?|помни|не забудь"
    r"|запам'ятай|unutma|hatırla|ingat(?:lah)?|kom ihåg|hãy nhớ|تذكر|تذكّر|याद रख(?:ना|ो|ें))(?![\w'])"
    r"|[请請]?(?:帮我|幫我)?[记記]住|覚えて(?:おいて)?(?:ください)?(?=[:：、, ])|기억해(?: ?줘)?(?=[:, ]))"
    r"(?! (?:when|how|what|who|where|why|me|the time|that time|cuando|quand|quando)\b)"
    r"[\s,:：，、-]{0,4}(?:(?:this|that)\b[:,]?|(?:que|dass|che|dat|że|что|що|bahwa|att|أن|कि)\b|qu')?\s{0,3}"
)
_REMEMBER_AFTER = re.compile(
    r"(?:[,.;!-] ?(?:so |please ){0,2}(?:remember (?:that|this|it)|keep (?:that|this) in mind)"
    r"(?: please)?|(?:を|と|って|[。、])?覚えて(?:おいて|いて|て)?(?:ください|ね)?"
    r"|기억해 ?(?:줘|주세요|둬)?|याद रख(?:ना|ो|ें))[.!。]?$"
)
_LEAD_IN = re.compile(
    r"(?:(?:[@/][\w.-]{1,40}|oh|ah|hi|hey|hello|ok(?:ay)?|well|so|also|and|but|plus|btw|fyi|ps|yes"
    r"|yeah|yep|hmm|um|ugh|lol|thanks|thank you|great|cool|sure|anyway|by the way|honestly|tbh|now"
    r"|personally|just so you know|for the record|for context|heads up|one more thing|good news"
    r"|(?P<fix>no(?=[,.!]| i\b| my\b)|nope|actually|correction|update|sorry|wait|oops|i meant?(?: that)?"
    r"|(?:that'?s|that is|you'?re) (?:wrong|not right|incorrect)|wrong(?=[,.!])|again(?=[,:])"
    r"|(?:i (?:already |just )?(?:told you|said)|(?:as|like) i said)(?: before| already)?(?: that)?))"
    r"(?![\w'-])[\s,.:;!—–-]{1,4}|[-*•] |\d\d?[.)] ){1,5}"
)
_SENTENCE = re.compile(
    r"(?:[^.!?\n。！？]|[.!?](?=[^\s.!?])|(?<=\b[dms][rt])\.|(?<=\.[a-z])\.)++[.!?。！？]*+"
)
_CLAUSE = re.compile(
    r"(?:[,;:]| [—–-]|—|,? (?:and|but|because|since|as|so|though|cause)|^(?:since|because|as)) ?"
    r"(?<![a-z])(?=(?:i|i'm|im|my|we|please|always|never|don'?t|stop|call me|remember)\b)"
    r"| and (?=(?:live|work) (?:in|at|for|as) )"
)
_QUESTION_PART = re.compile(
    r"(?:[,;:]| [—–-]|—| so| and| but) ?(?:so |and |but )?(?<![a-z])(?:what|which|how|where|when|why|who"
    r"|any|can|could|would|will|should|do|does|is|are|got)\b(?! i\b.{0,200}[,;])"
)
_NOT_OWN_WORDS = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]{1,200}`|^>.*?$|(?<!\w)[\"“«„][^\"“”«»„\n]{12,600}[\"”»“]"
    r"|(?<!\w)'(?:i|my|we)\b[^\n]{6,300}?'(?!\w)",
    re.DOTALL | re.MULTILINE,
)
_HANDS_OVER_TEXT = re.compile(
    r"\b(?:translat|proofread|paraphras|rephras|rewrit|summari[sz]|pretend|role-?play|imagine\b"
    r"|suppose\b|hypothetical|act as|you are (?:an?|now)\b|let'?s (?:say|play)|how (?:do|would) (?:you|i) say"
    r"|tradu[czi]|übersetz|перевед|翻[译訳譯]|(?:fix|correct|check|improve|edit) (?:this|the|my) "
    r"|the following|(?:wrote|writes|said|says|texted|replied)[^.\n:]{0,20}:|dear \w)"
)
_UNREAL = re.compile(
    r"\b(?:if|unless|whether|when|maybe|perhaps|wish|said|says|say|told|asked|thinks?|claims?"
    r"|example|e\.g)\b"
)
_RETRACTED = re.compile(r"\b(?:just kidding|jk|just joking)\b|/s$")
_JUST_NOW = re.compile(
    r"\b(?:this time|(?:just )?this once|for now|right now|at the moment|today|tonight|for this"
    r"|in this (?:one|case|reply|answer))\b"
)
_CHANGE = re.compile(r"\b(?:any ?more|no longer|instead|changed)\b|, not \w")
_BARE_CORRECTION = re.compile(
    r"(?:it'?s|it is|it was|that'?s|make (?:it|that)|the \w.{0,40} is) \w"
)
_THIRD_PERSON = re.compile(
    r"(?:the )?user(?P<owner>['’]s)? (?P<verb>[\w']+)(?P<rest>.*)", re.IGNORECASE | re.DOTALL
)
_FIRST_PERSON = {
    "is": "am", "has": "have", "does": "do", "doesn't": "don't", "was": "was", "always": "always"
}  # fmt: skip
_HAS_CONTENT = re.compile(r"\w\W*\w")


class Finding(Struct, frozen=True):
    text: str
    """The speaker's own words: always a slice of the message."""
    kind: Kind | Signal = "fact"
    importance: int = 3
    slot: str | None = None
    due: datetime | None = None
    correction: bool = False
    asked: bool = False
    """Whether the speaker asked for it to be remembered."""


def findings(text: str, at: datetime, zone: tzinfo) -> list[Finding]:
    """What a person's message says that is worth keeping."""
    return list(islice(_Reading(text, at, zone).findings(), MAX_FINDINGS))


def classify(text: str, at: datetime, zone: tzinfo, name: str | None = None) -> Finding:
    """What kind of thing `text` is, when it is kept whatever it says."""
    spoken = _in_first_person(text, name)
    found = next(_Reading(spoken, at, zone).sentences(0), None)
    if found is None or found.kind in ("done", "one_off"):
        return Finding(text, slot=slot_of(spoken))
    kind = "rule" if found.kind == "request" else found.kind
    return replace(found, text=text, kind=kind)


def _in_first_person(text: str, name: str | None) -> str:
    """Models write "Ana lives in Porto" and "The user's locker is 58"."""
    subject = _THIRD_PERSON.match(
        "user" + text.removeprefix(name) if name and text.startswith(name) else text
    )
    if not subject:
        return text
    if subject["owner"]:
        return f"my {subject['verb']}{subject['rest']}"
    verb = subject["verb"]
    return f"I {_FIRST_PERSON.get(verb) or verb.removesuffix('s')}{subject['rest']}"


def _plain(text: str) -> str:
    """`text` in lower case with quotations and code blanked out, and every position unchanged."""
    lower = text.replace("İ", "i").lower().replace("’", "'")
    return _NOT_OWN_WORDS.sub(lambda quote: "□" * len(quote[0]), lower)


class _Reading:
    """One message. Patterns run on `plain`, whose positions are those of `text`."""

    def __init__(self, text: str, at: datetime, zone: tzinfo) -> None:
        self.text, self.at, self.zone = text[:_READ_CHARS], at, zone
        self.is_short = len(text) <= _SHORT_MESSAGE
        self.is_cut = len(text) > _READ_CHARS
        self.correcting = False
        self.plain = _plain(self.text)

    def findings(self) -> Iterator[Finding]:
        if _RETRACTED.search(self.plain):
            return
        if self.is_short and (after := _REMEMBER_AFTER.search(self.plain)) and after.start() > 2:
            yield self._remembered(0, after.start())
        else:
            yield from self.sentences(0)

    def sentences(self, position: int) -> Iterator[Finding]:
        for sentence in _SENTENCE.finditer(self.plain, position):
            end = sentence.end()
            if self.is_cut and end == len(self.plain):
                return
            start = self._skip_lead_in(end - len(sentence[0].lstrip()), end)
            if asked := self._asked_to_remember(start, end):
                yield asked
                yield from self.sentences(self.text.find(asked.text, start) + len(asked.text))
                return
            handover = _HANDS_OVER_TEXT.search(self.plain, start, end)
            for finding in self._clauses(start, end):
                is_own = not handover or self.text.find(finding.text, start) < handover.start()
                if is_own or (
                    handover and finding.kind in ("rule", "request") and handover.start() == start
                ):
                    yield finding
            if handover:
                return

    def _skip_lead_in(self, start: int, end: int) -> int:
        if not (lead := _LEAD_IN.match(self.plain, start, end)):
            return start
        self.correcting |= bool(lead["fix"])
        return lead.end()

    def _asked_to_remember(self, start: int, end: int) -> Finding | None:
        if not (cue := _REMEMBER.match(self.plain, start, end)):
            return None
        if self.plain[end - 1] in "?？" and not cue[0].startswith(
            ("can", "could", "will", "would")
        ):
            return None
        start = cue.end()
        if not _HAS_CONTENT.search(self.text, start, end):  # "Remember this." and then the thing.
            start, end = end, len(self.text)
        found = self._remembered(start, min(end, start + MAX_FACT_CHARS))
        return found if _HAS_CONTENT.search(found.text) else None

    def _remembered(self, start: int, end: int) -> Finding:
        text = self.text[start:end].strip().rstrip("?")
        found = classify(text, self.at, self.zone)
        if text.lower().startswith("to "):
            due = deadline(text, self.at, self.zone)
            kind: Kind = "commitment" if due else "open_loop"
            found = Finding(text, "rule" if re.search("always|never", text) else kind, due=due)
        return replace(found, importance=5, asked=True, correction=self.correcting)

    def _clauses(self, start: int, end: int) -> Iterator[Finding]:
        sentence = self.plain[start:end]
        joints = list(islice(_CLAUSE.finditer(sentence), _MAX_CLAUSES))
        shaped: list[tuple[int, int, Shape]] = []
        for before, opening in [(0, 0), *(joint.span() for joint in joints)]:
            if opening and _UNREAL.search(sentence, 0, opening) and not shaped:
                break
            if opening and (asked := self._asked_to_remember(start + opening, end)):
                yield asked
                sentence = sentence[:before]
                break
            elided = "i " if sentence.startswith(("live ", "work "), opening) and opening else ""
            shape = shape_of(elided + sentence[opening:])
            if shape and (not shaped or _stands_apart(shape, shaped[-1][2])):
                shaped.append((before, opening, shape))
        for (_, opening, shape), (close, *_) in pairwise([*shaped, (len(sentence), 0, None)]):
            if shape and (found := self._finding(shape, start, opening, sentence[:close], shaped)):
                yield found
        if not shaped and self.correcting and self.is_short and _is_bare_correction(sentence):
            yield Finding(self.text[start:end].strip(), "one_off", correction=True)

    def _finding(
        self,
        shape: Shape,
        start: int,
        opening: int,
        upto: str,
        shaped: list[tuple[int, int, Shape]],
    ) -> Finding | None:
        kind, clause = shape.kind, upto[opening:].rstrip()
        is_question = clause.endswith(("?", "？"))
        if is_question and kind not in ("rule", "request") and "remind me" not in clause:
            if question := _QUESTION_PART.search(clause):
                clause = clause[: question.start()]
            elif not opening:
                return None
        elif opening and opening == shaped[0][1] and not is_question and opening < 80:
            clause, opening = upto.rstrip(), 0  # What comes first is its reason or its setting.
        text = self.text[start + opening : start + opening + len(clause)].strip(" ,;")
        if len(text) > MAX_FACT_CHARS or clause.endswith(":") or clause.strip("□ .") == "":
            return None
        due = deadline(clause, self.at, self.zone) if kind in OPEN_KINDS else None
        if kind == "commitment" and not due:
            return None
        if kind in ("request", "done", "rule") and shape.importance < 5 and not self.is_short:
            return None
        correction = self.correcting or bool(_CHANGE.search(clause))
        if kind in ("rule", "request", "preference") and _JUST_NOW.search(clause):
            return Finding(text, "one_off", correction=True) if kind != "preference" else None
        if kind == "request" and self.correcting:
            kind = "one_off"
        if kind == "rule" and re.search(r"\b(?:stop|quit|don'?t|do not|no more|too)\b", clause):
            correction = True
        slot = shape.slot or slot_of(text, kind)
        return Finding(text, "commitment" if due else kind, shape.importance, slot, due, correction)


def _stands_apart(shape: Shape, earlier: Shape) -> bool:
    """Whether a later clause is a fact of its own, which may one day be superseded alone."""
    if earlier.kind in ("request", "done", "commitment"):
        return shape.kind not in ("request", "done", "commitment")
    return bool(shape.slot or earlier.slot) and shape.kind not in ("request", "done")


def _is_bare_correction(sentence: str) -> bool:
    return bool(_BARE_CORRECTION.match(sentence)) and not sentence.endswith("?")
