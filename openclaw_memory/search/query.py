"""What a request is about: its terms, the days it names, and the kind of answer it wants."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from functools import cache
from typing import NamedTuple

from openclaw_memory.core.memo import memo
from openclaw_memory.core.records.events import Message
from openclaw_memory.language import cues
from openclaw_memory.language.analysis import fold, terms, terms_of_chunk, words
from openclaw_memory.language.dates import find_dates
from openclaw_memory.language.languages import FUNCTION_WORDS, likely_languages, word_set
from openclaw_memory.search.embeddings.protocol import Embedding
from openclaw_memory.search.request import Request

LIGHT = 0.3
"""The weight of a word that frames a question instead of giving its subject."""
_BORROWED = 0.5
_MOST_CHARS = 2000
_MOST_TERMS = 48
_MOST_BORROWED = 8
_SAME_EXCHANGE = timedelta(hours=3)

_FRAMING = """
    remember recall remind forget tell say mention talk discuss ask know think describe share
    please help give show explain list provide need want get make take go use try let
    kind type sort thing stuff way one first second third last next many often long time
    like likely probably maybe recently lately earlier currently now still usually exactly
    call name good better best new well regarding according based
    recuerdas dije dime llama lembra disse chama souviens dit appelle ricordi detto chiama
    erinnerst gesagt heisst помнишь напомни говорил сказал скажи зовут 记得 告诉 叫 说 覚え 教え
"""
_SMALL_TALK = """
    hi hello hey hiya howdy yo sup morning afternoon evening night good day thanks thank thx ty
    cheers ok okay k kk yes yeah yep yup sure nope nah cool nice great awesome perfect fine alright
    right lol lmao haha hahaha hehe hmm oh ah wow bye goodbye see later soon cya welcome please
    sorry got sounds makes sense going lot well today worries problem np care take
    appreciate continue
    hola gracias buenos buenas dias tardes noches adios vale tal  ola oi obrigado obrigada bom boa
    dia tudo bem tchau  bonjour salut merci beaucoup bonsoir oui ca va revoir  ciao grazie
    buongiorno stai  hallo danke guten morgen tag tschuss geht gehts nein  hoi bedankt  hej tack
    czesc dzieki  привет здравствуйте спасибо пока дела хорошо ок доброе утро добрый день
    你好 您好 谢谢 好的 再见 早上好 晚安 哈哈 嗯 こんにちは こんばんは おはようございます
    ありがとうございます おやすみ はい 안녕하세요 감사합니다 고마워 네 สวัสดีครับ สวัสดีค่ะ ขอบคุณ
"""
_POINTS_BACK = word_set("""
    it its they them their he him his she her there those one ones else
    eso ella isso ele ela elle ihm ihn он она оно они его ее там
""")
_GOES_ON = re.compile(r"(and|but|also|what about|how about|y|e|et|und|а|и) |那|还有|それ|じゃあ")
_WANTS = {
    cues.TIME: re.compile(
        r"\b(when|how long|(what|which) (day|date|time|month|year|week)|cuando|quando|quand|wann"
        r"|wanneer|kiedy|когда)\b|什么时候|哪天|いつ|언제|เมื่อไ"
    ),
    cues.NAME: re.compile(
        r"\b(where|who|which|named?|called|donde|quien|llama|onde|quem|chama|appelle|dove|wo|wer"
        r"|waar|gdzie|где|куда|кто|зовут)\b"
    ),
}
_ASKS_WHAT_BOT_SAID = re.compile(
    r"\b(did you|you (\w+ )?(said|told|gave|wrote|sent|made|\w{3,}ed)"
    r"|your (\w+ )?(advice|answer|suggestion|recommendation|idea|tip|list|recipe)s?"
    r"|dijiste|recomendaste|voce (disse|recomendou)|tu m'as|tu as|hast du|mi hai|ты \w+ла?)\b"
    r"|你(说|推荐|建议|给)"
)


class Term(NamedTuple):
    text: str
    word: str
    """As it was typed, folded."""
    weight: float


class Query(NamedTuple):
    terms: list[Term]
    languages: list[str]
    periods: list[tuple[float, float]]
    cues: int
    wants: int
    """The cues that an answer would have: a time for "when", a name for "who"."""
    about_bot: bool
    is_small_talk: bool
    asker: frozenset[str]
    now: float
    embedding: Embedding | None


def parse(request: Request, zone: tzinfo) -> Query:
    text = gist(request.text)
    folded, all_words = fold(text), words(text)
    languages = likely_languages(all_words)
    dates = find_dates(text, request.now, zone)
    light = _terms_of(_FRAMING).union(terms(" ".join(dates.phrases)))
    own = _weighed(text, light, FUNCTION_WORDS[languages[0]] if len(languages) == 1 else ())
    found = cues.cues_in(text)
    is_small_talk = _terms_of(_SMALL_TALK) >= own.keys() and (bool(own) or not found & cues.ASKS)
    subjects = sum(term.weight == 1 for term in own.values())
    leans_back = _GOES_ON.match(folded) or not _POINTS_BACK.isdisjoint(all_words)
    if not is_small_talk and subjects <= 2 and (leans_back or not (subjects or dates.periods)):
        own = _borrowed(request, _BORROWED if subjects else 1) | own
    return Query(
        terms=list(own.values()),
        languages=languages,
        periods=dates.periods[:8],
        cues=found,
        wants=sum(cue for cue, pattern in _WANTS.items() if pattern.search(folded)),
        about_bot=bool(_ASKS_WHAT_BOT_SAID.search(folded)),
        is_small_talk=is_small_talk,
        asker=request.audience.sender_ids,
        now=request.now.timestamp(),
        embedding=request.embedding,
    )


def gist(text: str) -> str:
    """People say what they want before or after what they paste."""
    if len(text) <= _MOST_CHARS:
        return text
    return f"{text[: _MOST_CHARS // 2]}\n{text[-_MOST_CHARS // 2 :]}"


def _weighed(text: str, light: frozenset[str], skip: frozenset[str] | tuple[()]) -> dict[str, Term]:
    found: dict[str, Term] = {}
    for chunk in text.split():
        if chunk_terms := terms_of_chunk(chunk):
            typed = _longest_word(chunk) if len(chunk_terms) == 1 else ""
            for term in chunk_terms:
                weight = LIGHT if term in light or typed in skip else 1
                found.setdefault(term, Term(term, typed or term, weight))
    kept = list(found)
    del kept[_MOST_TERMS // 2 : -_MOST_TERMS // 2]
    return {term: found[term] for term in kept}


@memo(longest=24, chars=200_000)
def _longest_word(chunk: str) -> str:
    return max(words(chunk), key=len, default="")


def _borrowed(request: Request, weight: float) -> dict[str, Term]:
    """The subject of the last exchange. The bot's words count for less than the person's."""
    borrowed: dict[str, Term] = {}
    framing = _terms_of(_FRAMING) | _terms_of(_SMALL_TALK)
    for turn in _last_exchange(request):
        subject = [term for term in dict.fromkeys(terms(gist(turn.text))) if term not in framing]
        share = weight if turn.role == "user" else weight * LIGHT
        borrowed |= {term: Term(term, term, share) for term in subject[:_MOST_BORROWED]}
    return borrowed


def _last_exchange(request: Request) -> Sequence[Message]:
    turns = [turn for turn in request.recent[-3:] if turn.text != request.text.strip()][-2:]
    turns = [turn for turn in turns if request.now - turn.at < _SAME_EXCHANGE]
    return sorted(turns, key=lambda turn: turn.role == "user")


@cache
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))
