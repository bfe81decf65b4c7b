"""The shapes of clause in which people say something lasting, about themselves or the bot.

A clause comes in lower case. Its opening words give its frame ("I'm really not" is `is`), and the
shapes of that frame are tried in order on the rest. Every repeat in a pattern is bounded.
"""

import re
from functools import cache
from typing import NamedTuple

from openclaw_memory.knowledge.gate import word_classes as w
from openclaw_memory.knowledge.gate.word_classes import (
    ADVERBS,
    COMMAND,
    PAST,
    REPLIES,
    THING,
    VERB,
    WORD,
)
from openclaw_memory.records.facts import Kind, Signal


class Shape(NamedTuple):
    kind: Kind | Signal
    importance: int
    pattern: str
    slot: str | None = None
    most_words: int = 70
    """The looser a pattern, the shorter the clause that it is trusted in."""


_DECIDED = r"decided|agreed (?:to|on|that)|chosen?|settled on|opted|went with|switched (?:to|from)"
_MOVED = r"(?:moved|relocated) (?:back |house )?(?:from [^,]{2,40} )?to (?!the next|an?other)"
_HIRED = r"(?:started|got|took) (?:working|a (?:new )?job) (?:at|for|with) "
_WILL_DO = r"(?!be (?:back|there|fine|ok)|try|see|know|let you|check it|(?:talk|speak) to you|have)"
_OWNED = (
    rf"(?!{WORD}{{0,2}}{w.ABOUT_THE_CHAT}|{w.POINTING}|{PAST}|{w.FUNCTION_WORD}(?<!\ba)(?<!an))"
)
_LIKES = (
    rf"{w.LIKING} (?:{THING}|(?:it )?when |(?:those|ones) (?:with|that)|to (?:know|see|hear) \w"
    rf"|it (?!{w.FUNCTION_WORD}|{w.ADVERB}|more|better|though|lol)[a-z]{{3,12}}\W*$)"
    r"|prefer that \w+ (?:be|are|is|stay)\b"
)
_LASTINGLY_UNABLE = rf"(?!{w.IN_A_FIX}){VERB}(?: {THING}(?!the |my |now|right|for long)|\W*$)"

_IN_EITHER_PAST = (
    Shape("decision", 3, _DECIDED),
    Shape("fact", 4, _MOVED, "home"),
    Shape("fact", 4, _HIRED, "employer"),
    Shape("fact", 4, r"(?:stopped|quit|given up|gave up) (?:\w{2,20}ing\b|my job)", most_words=20),
    Shape("fact", 4, rf"(?:gone|went|became|become) {w.TRAIT}"),
    Shape("open_loop", 3, "promised", most_words=40),
)
_DONE = Shape("done", 1, rf"{PAST} (?:the|my|our|with|off|\w+'s|[a-z]+\W*$)", most_words=14)

_DOES = (
    Shape("rule", 4, rf"(?:prefer|like|want|need|hate|dislike) (?:(?:it )?(?:when|if|that) you "
          rf"|you to (?:always|never|stop) |{WORD}{{0,4}}{REPLIES})"),
    Shape("rule", 5, "go by (?!the|bus|car|train)", "name", 6),
    Shape("preference", 4, rf"{_LIKES}|{w.LEANING} {THING}|make (?:it )?a point (?:to|of)"),
    Shape("preference", 3, rf"(?:need|want) (?!{w.FUNCTION_WORD}|{w.POINTING}|some|more|help|\d)"
          rf"{WORD}{{0,2}}(?!{w.ABOUT_THE_CHAT}|{w.ADVICE})[a-z]{{3,20}}(?<=[^su]s)\b", None, 25),
    Shape("fact", 4, r"(?:live|reside) (?:now )?(?:in|at) (?!an? |fear|hope)", "home"),
    Shape("fact", 4, r"work (?:at|for) (?!home|night|\d|an? few)", "employer"),
    Shape("fact", 4, "work as ", "job"),
    Shape("preference", 4, r"take my \w+ \w+\W*$"
          rf"|(?:want|need) (?!to ){WORD}{{1,6}}(?:on|for|in) (?:all|every) "),
    Shape("fact", 3, r"turned \d\d?\b", "age", 8),
    *_IN_EITHER_PAST,
    Shape("open_loop", 3, r"owe (?!you|it)|need to (?:follow up|get back to)", most_words=40),
    Shape("commitment", 4, rf"(?:must|gotta|promise|(?:need|plan|intend) to) {_WILL_DO}", None, 40),
    Shape("preference", 4, rf"{WORD}{{1,3}}(?:best|better|most effectively) "
          r"(?:when|with|in|through|by|from|at|if|using|on)\b"),
    Shape("preference", 4, rf"find (?:(?!{w.POINTING}|out|the (?!\w+ of))"
          rf"|it {WORD}{{1,2}}(?:to|when) )"),
    Shape("preference", 4, rf"(?:get|feel|become) {ADVERBS}(?!an? |the |{w.PRONOUN}|like |errors?)"
          rf"{WORD}{{1,2}}{ADVERBS}(?:when|around|during|after|easily|(?<=ed )by|(?<=ness )on"
          r"|(?<=ble )\w{2,14}ing|(?:(?<=ous )|(?<=ck ))(?:on|in))\b"),
    Shape("fact", 3, r"was (?:born|diagnosed)|grew up|got (?:married|engaged)|adopted an?\b",
          None, 25),
    _DONE,
    Shape("fact", 2, rf"{VERB} {THING}(?!the |my |up\b|down\b|to \w+ )", most_words=14),
)  # fmt: skip
_HABITUALLY = (
    Shape("preference", 4, rf"(?:{VERB}|take|read|make|get|order|want|write|keep|do|try to|start"
          rf"|need|accept|look for) {THING}"),
)  # fmt: skip
_DOES_NOT = (
    Shape("rule", 4, rf"(?:like|want|need) (?:it when you |you to |{WORD}{{0,4}}{REPLIES})"),
    Shape("preference", 4, rf"(?:{w.LIKING}|{VERB}|do|take|read|care (?:for|about)|believe in"
          rf"|want(?! to)|feel (?:comfortable|safe)|have (?:any |much )?{w.ATTITUDE}) {THING}"),
    Shape("preference", 4, rf"{_LIKES}|want to .{{2,60}} (?:any|ever|because)|{VERB}\W*$"
          rf"|(?:want|wish) to {_LASTINGLY_UNABLE}"),
    Shape("fact", 3, rf"have (?:an? |any )?{_OWNED}\w", most_words=12),
)  # fmt: skip
_CANNOT = (
    Shape("preference", 4, r"(?:stand|bear|tolerate|handle|stomach|abide|eat|drink|digest|consume"
          rf"|have|wear|afford|drive|swim|be (?:around|near|in)|do|deal with) {THING}"),
    Shape("preference", 4, rf".{{3,80}} (?:due to|because of) |get into {THING}"),
    Shape("preference", 3, _LASTINGLY_UNABLE, most_words=20),
)  # fmt: skip
_IS = (
    Shape("preference", 5, r"(?:allergic|intolerant) to |\w{3,12}[ -]intolerant"),
    Shape("preference", 4, rf"{w.FEELING} (?!(?:[a-z]{{2,5}} )?{w.PRONOUN}|i\b)"),
    Shape("preference", 4, rf"(?:unable|willing) to {_LASTINGLY_UNABLE}|(?:tired|sick) of {THING}"
          r"|more of an? \w|\w{3,14}-(?:conscious|averse|minded|oriented|focused)"),
    Shape("fact", 3, r"(?:moving|relocating) to (?!the next|an?other)", most_words=20),
    Shape("preference", 4, rf"an? {WORD}{{0,3}}(?:fan|lover)\b(?! of {w.PRONOUN})"),
    Shape("fact", 4, r"(?:living|based) (?:in|at) (?!an? |fear|hope)", "home"),
    Shape("fact", 4, r"(?:working|employed) (?:at|for) (?!home|night|\d|an? few)", "employer"),
    Shape("fact", 4, "working as ", "job"),
    Shape("fact", 3, r"\d\d?(?: years? old| ?yo\b| now\b|\W*$)", "age"),
    Shape("open_loop", 3, r"waiting (?:for|on|to hear)", most_words=40),
    Shape("decision", 3, rf"(?:going|sticking) with {THING}"),
    Shape("commitment", 4, rf"(?:going to|gonna|due to|supposed to) {_WILL_DO}", most_words=40),
    Shape("fact", 4, rf"an? (?!bit|little|lot|tad|few|idiot|mess|ai\b|user|fan)\w|{w.TRAIT}|from \w"
          rf"|on an? {WORD}{{0,3}}(?:diet|budget)", most_words=45),
    Shape("preference", 4, r"trying to (?:avoid|cut|reduce|limit|quit|stay away)(?! the )"),
    Shape("fact", 3, rf"(?:learning|studying|training for|saving for|expecting an?) {THING}",
          None, 20),
    Shape("fact", 5, r"[a-z]{2,20}\W*$", "?"),
)  # fmt: skip
_HAS = (
    Shape("preference", 4, rf"(?:got )?(?:(?!your){WORD}){{0,5}}{w.ATTITUDE}"
          rf"|to (?:avoid|stay away|limit)|a hard time (?:with )?{THING}"),
    Shape("preference", 4, rf"(?:liked|loved|hated|preferred|enjoyed|avoided|disliked) {THING}"),
    *_IN_EITHER_PAST,
    Shape("open_loop", 3, r"(?:yet )?decided|to (?:follow up|get back to)", most_words=40),
    Shape("commitment", 4, rf"(?:got )?to {_WILL_DO}", most_words=40),
    Shape("fact", 3, rf"(?:got )?{_OWNED}(?!some|any|nothing|enough|read|put|set|run|come|done"
          r"|a (?:few|lot|couple)|\d{3}|\w+ \w{2,14}ing\b)\w", most_words=14),
    _DONE,
)  # fmt: skip
_WOULD = (
    Shape("rule", 4, rf"(?:prefer|like|rather) (?:(?:it )?(?:if|that) you |you (?!to)"
          rf"|you to (?:always|never|stop) |{WORD}{{0,3}}{REPLIES})"),
    Shape("preference", 4, rf"(?:rather|prefer|sooner|like to avoid) {THING}"),
)  # fmt: skip
_WILL = (
    Shape("decision", 3, rf"(?:(?:go|stick) with|use) {THING}(?!.{{0,80}}\b(?:today|tomorrow))"),
    Shape("commitment", 4, _WILL_DO, most_words=40),
)
_STILL = (Shape("open_loop", 3, r"need|have to|owe|waiting|to |(?<=n't )\w", most_words=40),)
_OWNS = (
    Shape("fact", 5, r"name(?:'s| is) ", "name"),
    Shape("rule", 4, r"(?:preferred )?pronouns are ", "pronouns"),
    Shape("preference", 4, rf"{WORD}{{0,2}}(?:fav(?:ou?rite|e)?|preferred|go-to|preference) "
          rf"{WORD}{{0,5}}(?:is|are)\b"),
    Shape("commitment", 4, rf"{WORD}{{1,6}}(?:is due|are due)|{WORD}{{0,4}}deadline", None, 30),
    Shape("fact", 3, rf"{_OWNED}{WORD}{{1,3}}{ADVERBS}(?:is|are) {ADVERBS}"
          rf"(?:an? (?!bit|lot|mess)|called|named|allergic|{w.TRAIT})", most_words=20),
    Shape("fact", 3, rf"{_OWNED}{WORD}{{1,3}}{ADVERBS}(?:lives|works (?:at|as|for|in)|loves|hates"
          r"|prefers|likes|studies|speaks|turns|prohibits|forbids|starts (?:school|work|college)"
          r"|has (?!been|to|an? (?:few|lot)|\w+e[dn]\b)"
          r"|(?:can'?t|doesn'?t|don'?t|does not) (?:eat|drink|like|allow))", most_words=20),
    Shape("fact", 3, rf"{_OWNED}{WORD}{{1,4}}(?:is|are|(?:has )?(?:changed|moved) to) "
          rf"(?!not\b|that\b|{w.PRONOUN})", "?", 16),
)  # fmt: skip
_COMMANDS = (
    Shape("rule", 5, r"(?:call me|address me as|refer to me as) (?!back|at |on |when|if |later|in "
          r"|tomorrow|an? |crazy|after|before|maybe|tonight)\w", "name"),
    Shape("rule", 5, r"(?:always|never|don'?t ever|do not ever) (?!give up|be (?:there|afraid))"
          rf"(?:{COMMAND}|{VERB}(?<![^s]s)(?<!ful)(?<!good)(?<!nice)(?<!great)(?<!happy)(?<!glad)"
          r"|provide|include|keep|take|set|let|open|create|present|change|try to|look) \S"),
    Shape("rule", 5, rf"{w.FOR_GOOD}(?:[^,]{{0,80}},)? (?:please |i want you to |you should )?"
          rf"(?:always |never |only |don'?t |do not )?(?:{COMMAND}|no |stop )"),
    Shape("rule", 5, rf"(?:only |don'?t |do not )?{COMMAND}[^.]{{0,120}} {w.FOR_GOOD}", None, 20),
    Shape("rule", 5, rf"(?:stop|quit) (?:\w{{2,20}}ing\b|with the )(?! ?{w.PRONOUN}\W*$)",
          None, 25),
    Shape("rule", 4, rf"(?:keep|make) (?:all )?(?:your |the )?{REPLIES}|you keep \w{{2,20}}ing "
          rf"(?!me\b)|your {REPLIES} (?:are too|should|need|must)", most_words=20),
    Shape("rule", 4, r"you(?:'re| are) (?:being )?(?:way |far |much )?too (?!kind|good|nice)"
          r"|no more (?!questions|thanks)\w|(?:no|less|fewer) [\w -]{3,30},? please\b"
          rf"|\w{{3,10}}er {REPLIES},? please\b", most_words=20),
    Shape("rule", 4, r"no (?!worries|problems|thanks|ideas|questions|updates|news|plans|regrets"
          r"|issues|changes|results|errors|promises)\w{3,20}(?<=[^s]s)\W*$"),
    Shape("rule", 4, r"when(?:ever)? (?:i|you) [^,]{3,80}, (?:please )?(?:always |never |don'?t )?"
          rf"{COMMAND}"),
    Shape("rule", 4, rf"(?:don'?t|do not|not) {COMMAND} (?!{w.POINTING}|the |up\b|me wrong|sorry"
          r"|silly|shy|afraid)", most_words=20),
    Shape("rule", 4, r"be (?:more |less |brief|concise)|(?:write|answer) (?:to me |me |only )+in "
          r"|(?:reply|respond|speak|talk) (?:to me |only )*in ", most_words=8),
    Shape("open_loop", 3, r"remind me (?!what|how|who|why|where|when|which|of|again)|to-?do:"
          r"|note to self|let'?s (?:come|get|circle) back to|still (?:need to|waiting)", None, 40),
    Shape("decision", 3, rf"(?:final )?decision:|let'?s (?:go with|stick with|use) {THING}"),
    Shape("preference", 5, "allergic to "),
    Shape("preference", 4, r"(?:(?:not|never been) (?:really )?(?:a (?:big |huge )?fan of|into"
          rf"|keen on)|can'?t (?:stand|eat|do)|(?:big|huge) fan of) {THING}|{w.LIKING_ELSEWHERE}"),
    Shape("preference", 3, rf"(?:hate|prefer|dislike) {THING}(?!the |is |to )", most_words=8),
    Shape("fact", 4, w.HOME_ELSEWHERE, "home"),
    Shape("fact", 4, rf"(?:just )?{_MOVED}", "home", 8),
    Shape("request", 2, rf"{COMMAND} (?!me more|on\b|going|again|it again)", most_words=20),
)  # fmt: skip
_ABOUT_A_THING = (
    Shape("commitment", 4, rf"{WORD}{{0,8}}(?:is due|are due|deadline(?: is|'s|:))", most_words=30),
    Shape("preference", 4, rf"(?!{w.POINTING}){WORD}{{1,8}}(?:(?:is|are)(?:n'?t| not| just not) "
          r"(?:really )?(?:for me|my (?:thing|cup of tea|style))|(?:is|are) my (?:\w+ )?favou?rite"
          r"|(?:makes?|gives?) me (?:feel )?(?:sick|ill|nause|anxious|uncomfortable|dizzy|migraines"
          r"|headaches|a headache|hives|a rash)|(?:is|are) (?:very |really )?important to me"
          r"|(?:do|does)(?:n'?t| not) (?:interest|appeal to|agree with) me"
          r"|(?:overwhelm|bore|annoy|scare|terrif(?:y|ie)|bother|stresse?)s? me\b"
          r"|(?:is|are) a (?:\w+ )?(?:deal-?breaker|no-go|no|must|priority) for me)", None, 25),
)  # fmt: skip

_FRAMES = {
    "does": _DOES,
    "habitually": _HABITUALLY,
    "does not": _DOES_NOT,
    "cannot": _CANNOT,
    "is": _IS,
    "has": _HAS,
    "would": _WOULD,
    "will": _WILL,
    "still": _STILL,
    "owns": _OWNS,
    "commands": _COMMANDS,
    "thing": _ABOUT_A_THING,
}
_AUXILIARIES = {
    "is": "'m m 're am are",
    "has": "'ve ve have haven't",
    "would": "'d would",
    "will": "'ll will",
    "does not": "don't dont won't wouldn't",
    "cannot": "can can't cant cannot shouldn't",
}
_FRAME_OF = {word: frame for frame, words in _AUXILIARIES.items() for word in words.split()}
_SUBJECT = (
    rf"(?:(?P<owner>my|our) |(?:i|we)(?P<short>'m|(?<=i)m|'re|'ve|(?<=i)ve|'d|'ll)? {ADVERBS}"
    r"(?:(?P<long>am|are|have(?:n't)?|would(?:n't)?|will|won't|do(?:n'?t)?|can(?:'?t|not)?"
    rf"|shouldn't) {ADVERBS})?(?:(?P<not>not|never|no longer) {ADVERBS})?(?P<been>been {ADVERBS})?)"
)
_POLITELY = (
    r"(?:(?:i(?:'d| would)? (?:want|need|like) you to|(?:can|could|would) you"
    r"|you (?:should|must|need to|have to)) )?(?:please,? |pls |just (?!moved))?"
)


class _Grammar:
    def __init__(self) -> None:
        self.subject, self.politely = re.compile(_SUBJECT), re.compile(_POLITELY)
        self.habitually = re.compile(w.HABITUALLY)
        self.frames = {
            frame: re.compile("|".join(f"({shape.pattern})" for shape in shapes))
            for frame, shapes in _FRAMES.items()
        }

    def shape(self, frame: str, clause: str, start: int) -> Shape | None:
        match = self.frames[frame].match(clause, start)
        return _FRAMES[frame][match.lastindex - 1] if match and match.lastindex else None


_grammar = cache(_Grammar)


def shape_of(clause: str) -> Shape | None:
    """The first shape that the start of this clause has. A slot of `?` must be worked out."""
    grammar = _grammar()
    subject = grammar.subject.match(clause)
    if subject and (shape := _of_the_speaker(grammar, subject, clause)):
        return shape
    polite = grammar.politely.match(clause)
    start = polite.end() if polite else 0
    shape = grammar.shape("commands", clause, start) if start or not subject else None
    is_worth_a_look = " me" in clause or " my " in clause or "due" in clause or "deadline" in clause
    if shape is None and not subject and is_worth_a_look:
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
            return _STILL[0]
        return shape if shape and shape.kind == "preference" else None
    if is_negated and frame in ("does", "will", "would"):
        frame = "does not"
    elif (
        frame == "cannot" and subject["long"] == "can" and not is_negated and "only" not in opening
    ):
        return None
    elif frame == "would" and opening.endswith("rather "):
        start -= len("rather ")
    shape = grammar.shape(frame, clause, start)
    if shape and shape.importance == 2 and opening.startswith("we"):
        shape = None  # "We meet at six" may be a plan, or a story.
    is_weak = (
        shape is None or shape.importance < 3 or (shape.kind == "commitment" and frame == "will")
    )
    if is_weak and frame in ("does", "will") and grammar.habitually.search(opening):
        return grammar.shape("habitually", clause, start)
    return shape
