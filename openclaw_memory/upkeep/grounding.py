"""Whether one message supports a line that a model wrote about it.

Shared words prove little: "Bob turned 6" is made of the words of Bob's "my daughter turns 6". So
each clause of the line must retrace a clause of the message, in order, with the same subject,
numbers, tense, negation and doubt. That turns down some true paraphrases, which costs little,
since rules then quote the message instead.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from openclaw_memory.facts.gate import cues
from openclaw_memory.language.analysis import fold, terms, words
from openclaw_memory.language.languages import BASE_FORMS, FUNCTION_WORDS, word_set

MAX_SOURCE_CHARS = 1200
"""No more of a message is shown to a model, or read to check its answer."""

_SELF = word_set("i me we us myself im ive")
_OWN = word_set("my our mine ours")
_OTHERS = word_set("he she they him them it you u your")
_THEIR = word_set("his her their")
_NEGATIONS = word_set("""
    no not never none nobody nothing neither nor cannot without dont doesnt didnt cant wont isnt
    arent wasnt nao nunca ni pas jamais nicht kein keine keinen nie non mai niet geen не нет никогда
""")
_UNSPACED_NEGATION = re.compile("[不没沒别別未]|ない|ません|않")
_DOUBTS = word_set("""
    if unless whether would could might maybe perhaps probably wish hope suppose imagine pretend
    think thinks thought guess said says told claims heard rumour rumor translate kidding joking
""")
_RELATIONS = word_set("from before after until since than over under off")
_PAST_VERBS = word_set("was were had did")
_FILLERS = word_set("""
    actually already always anyway btw currently finally fyi hello hey hi now oh ok okay please
    recently remember still well yeah yes
""")
_SKIPPED = _FILLERS | _NEGATIONS | FUNCTION_WORDS["english"]
_CONJUNCTIONS = word_set("and but because so although though while whereas")
_REPORTING = word_set("said says say mentioned mentions noted notes stated states reported that")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MAX_GAP = 2

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_PIECE = re.compile(r'["“”«»]|[,;:](?!\d)|[，；：、()—–]|(?:[^\s"“”«»,;:，；：、()—–]|[,:](?=\d))+')
_QUOTATION = re.compile('["“«`]')
_QUOTED_LINE = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_CLITIC = re.compile(r"(.+?)(n't|'s|'m|'re|'ve|'ll|'d)?")


class _Token(NamedTuple):
    kind: Literal["self", "own", "their", "other", "mark", "word"]
    text: str = ""
    past: bool = False
    capital: bool = False


@dataclass
class _Clause:
    doubts: set[str]
    """Shared by the clauses of a sentence, since an "if" or a question mark covers all of it."""
    about_self: bool
    """Whether the speaker is the subject that this clause takes over, if it names none."""
    tokens: list[_Token] = field(default_factory=list)
    negations: int = 0
    is_first: bool = False


def supports(message: str, speaker: str, line: str, *, names_speaker: bool = False) -> bool:
    """Whether `speaker`, by writing `message`, said what `line` says.

    With `names_speaker`, the speaker's name stands for them in `message` too, as it does in a fact.
    """
    names = [*words(speaker), "user"]
    source = list(_clauses("\n".join(own_sentences(message)), names if names_speaker else ()))
    claimed = list(_clauses(_without_reporting(line, names), names))
    if not any(token.kind == "word" for clause in claimed for token in clause.tokens):
        return False
    verbatim = _clauses(line, ())
    return any(
        reading and all(any(_retraces(claim, clause) for clause in source) for claim in reading)
        for reading in (claimed, list(verbatim))
    )


def is_asserted(text: str) -> bool:
    """False for a question, a supposition, hearsay, or anything with a quotation in it."""
    return not any(clause.doubts for clause in _clauses(text, ())) and not _QUOTATION.search(text)


def own_sentences(message: str) -> list[str]:
    """The sentences in a message's own voice: no code, quoted lines, jokes or text handed over."""
    text = message[:MAX_SOURCE_CHARS]
    if cues.JOKING.search(text.lower()):
        return []
    found = _sentences(_QUOTED_LINE.sub("", "\n".join(text.split("```")[::2])))
    # The part that was cut off may hold a "not" or a question mark.
    whole = found[:-1] if len(message) > len(text) else found
    own = takewhile(lambda sentence: not cues.HANDS_OVER_TEXT.search(sentence.lower()), whole)
    return list(own)


def _sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def _without_reporting(line: str, names: Sequence[str]) -> str:
    """`Ana said that she moved` as `Ana moved`, and `Ana: the tap leaks` as `the tap leaks`."""
    parts = line.split()
    bare = [fold(part).strip(":,") for part in parts]
    start = int(bare[:1] == ["the"])
    named = next((n for n in range(start, len(bare)) if bare[n] not in names), len(bare))
    told = next((n for n in range(named, len(bare)) if bare[n] not in _REPORTING), len(bare))
    if named == start or (told == named and not parts[named - 1].endswith(":")):
        return line
    if bare[told : told + 1] in (["he"], ["she"], ["they"]):
        return " ".join(["I", *parts[told + 1 :]])
    return " ".join(parts[told:])


def _clauses(text: str, names: Sequence[str]) -> Iterator[_Clause]:
    quoting = False
    for sentence in _sentences(text):
        doubts = {"?"} if "?" in sentence or "？" in sentence else set()
        clauses = [_Clause(doubts, about_self=True, is_first=True)]
        for piece in _PIECE.findall(sentence):
            clause, word = clauses[-1], fold(piece).strip(".!?。'*_")
            if piece in '"“”«»':
                quoting = not quoting
            elif piece in ",;:，；：、()—–" or word in _CONJUNCTIONS:
                if clause.tokens:
                    opener = clause.tokens[0]
                    continues = len(clauses) > 1 and clause.about_self and not opener.capital
                    about_self = opener.kind == "self" or (continues and opener.kind == "word")
                    clauses.append(_Clause(doubts, about_self))
            elif match := _CLITIC.fullmatch(word):
                _read_word(clause, piece, match[1], match[2], names, quoting)
        yield from (clause for clause in clauses if clause.tokens or clause.negations)


def _read_word(
    clause: _Clause, piece: str, word: str, clitic: str | None, names: Sequence[str], quoting: bool
) -> None:
    tokens = clause.tokens
    clause.negations += clitic == "n't" or word in _NEGATIONS
    clause.negations += len(_UNSPACED_NEGATION.findall(word))
    if word in _DOUBTS or clitic == "'d":
        clause.doubts.add(word if word in _DOUBTS else "would")
    if word in _SELF or word in _OWN or word in names:
        owns = word in _OWN or (word in names and clitic == "'s")
        if word in names and tokens and tokens[-1].kind == "self":
            tokens.pop()  # The rest of a name of several words.
        tokens.append(_Token("other", word) if quoting else _Token("own" if owns else "self"))
    elif word in _THEIR or word in _OTHERS:
        tokens.append(_Token("their" if word in _THEIR else "other", word))
    elif word in _PAST_VERBS:
        tokens.append(_Token("mark", "past"))
    elif word in _RELATIONS or word == "will":
        tokens.append(_Token("mark", word))
    elif word not in _SKIPPED and clitic != "n't":
        word = str(_NUMBERS.index(word)) if word in _NUMBERS else word
        past = word in BASE_FORMS or (word.endswith("ed") and not word.endswith("eed"))
        for term in terms(word) or words(word):
            if term[0].isdigit():
                tokens.append(_Token("mark", term))
            else:
                tokens.append(_Token("word", term, past, piece[0].isupper()))
        if clitic == "'s":
            tokens.append(_Token("mark", "'s"))
    if clitic == "'ll":
        tokens.append(_Token("mark", "will"))


def _retraces(claim: _Clause, source: _Clause) -> bool:
    if claim.negations != source.negations or claim.doubts != source.doubts:
        return False
    wanted, said = claim.tokens, source.tokens
    if not wanted or not said:
        return wanted == said
    takes_over_subject = wanted[0].kind == "word" and not (wanted[0].capital or claim.is_first)
    if takes_over_subject and said[0].kind == "word" and claim.about_self != source.about_self:
        return False
    if wanted[0].kind == "self" and said[0].kind in ("word", "mark") and source.about_self:
        said = [_Token("self"), *said]
    # Starting later drops the subject, unless a name or a pronoun there is the subject.
    starts = (
        n
        for n, token in enumerate(said)
        if n == 0
        or (n == 1 and said[0].kind == "self" and claim.about_self)
        or (token.kind == "self" and said[n - 1].kind != "mark")
        or (token.capital and all(t.kind in ("own", "word") for t in said[:n]))
    )
    return any(_follows(wanted, said[start:]) for start in starts)


def _follows(wanted: Sequence[_Token], said: Sequence[_Token]) -> bool:
    """Whether `said` opens with `wanted`, but for a few plain words after a plain word."""
    place = 0
    for number, token in enumerate(wanted):
        gap = _MAX_GAP if number and wanted[number - 1].kind == "word" else 0
        while place < len(said) and not _same(token, said[place]):
            if gap == 0 or said[place].kind != "word":
                return False
            place, gap = place + 1, gap - 1
        if place == len(said):
            return False
        place += 1
    # "I sold my sister's car" does not support "Bob sold his sister".
    return place == len(said) or said[place].text != "'s"


def _same(claimed: _Token, said: _Token) -> bool:
    if claimed.kind == "their" and said.kind == "own":
        return True
    if claimed.kind != said.kind or claimed.past != said.past:
        return False
    return claimed.text == said.text
