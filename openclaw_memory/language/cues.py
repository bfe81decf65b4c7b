"""What a sentence does, apart from its subject: it asks, speaks of oneself, gives a time."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_

from openclaw_memory.core.memo import memo
from openclaw_memory.language.analysis import UNSPACED, fold, words
from openclaw_memory.language.languages import word_set

# Plain ints, because enum flags are too slow to combine once per word.
ASKS, SELF, YOU, TIME, NUMBER, NAME, STANDING = (1 << bit for bit in range(7))

_WORDS = {
    SELF: word_set("""
        i im ive me my mine myself we our us  yo mi mis estoy soy tengo nuestro nuestra
        eu meu meus minha minhas estou sou tenho  je j mon ma mes moi nous notre
        io mio mia miei ho  ich mein meine meinen meinem meiner mir mich wir unser unsere
        ik mijn mij wij  jag jeg  moj moja moje mam jestem mnie  olen minun minulla  benim
        я меня мне мой моя мое мои мою моего моей моем мы нас наш наша
    """),
    YOU: word_set("""
        you your yours u ur  tu tus usted  voce  vous votre toi  tuo tua  du dein deine dir dich
        jij jouw  ты тебя тебе твой твоя вы вас ваш
    """),
    TIME: word_set("""
        yesterday today tonight tomorrow ago last next recently since weekend week weeks month
        months year years monday tuesday wednesday thursday friday saturday sunday january february
        march april june july august september october november december
        ayer hoy manana hace semana mes ano anos pasado pasada  ontem hoje amanha passado passada
        hier aujourd demain semaine mois dernier derniere  ieri oggi domani settimana mese scorso
        scorsa  gestern heute morgen woche monat jahr jahren letzte letzten nachste  gisteren
        vandaag  wczoraj dzisiaj jutro  вчера сегодня завтра назад неделе неделю месяц месяце году
        недавно
    """),
    STANDING: word_set("""
        always never prefer prefers favorite favourite usually hate dislike avoid allergic
        siempre nunca prefiero favorito favorita odio  sempre prefiro odeio  toujours jamais prefere
        deteste  preferisco  immer nie lieber hasse  altijd nooit  zawsze nigdy
        всегда никогда предпочитаю любимый любимая ненавижу
    """),
    NUMBER: word_set("two three four five six seven eight nine ten twelve twenty hundred twice"),
}  # fmt: skip
_WITHOUT_SPACES = {
    ASKS: re.compile("[吗嗎]|什么|什麼|哪|(?:す|た|の)か$|ไหม|อะไร"),
    SELF: re.compile("[我私僕俺]|^(?:나는|내가|저는|제가|내|제|우리)$|ฉัน|ผม"),
    YOU: re.compile("[你您]|あなた|คุณ"),
    TIME: re.compile(
        "[昨今明去来先][天日年週]|[上下][周週]|[\\d个先来]月|어제|오늘|내일|지난|เมื่อวาน"
    ),
    STANDING: re.compile("总是|从不|喜欢|讨厌|いつも|好き|嫌い|항상|좋아|ชอบ"),
}
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_DIGIT = re.compile(r"\d")
_OPENS_QUESTION = word_set("""
    what whats where who which why how did does  donde cual onde qual  quel quelle pourquoi
    wo wann warum welche  где почему какой какая сколько
""")


def split_sentences(text: str) -> list[str]:
    # Several times faster than a regular expression, and this runs for every message.
    text = text.replace(". ", ".\n").replace("! ", "!\n").replace("? ", "?\n")
    if not text.isascii():
        for mark in "。！？؟।":
            text = text.replace(mark, mark + "\n")
    return text.split("\n")


def sentences(text: str) -> Iterator[tuple[list[str], int]]:
    """Each sentence, split at white space, with its cues."""
    for sentence in split_sentences(text):
        if chunks := sentence.split():
            # A capital says nothing about a sentence's first word.
            cues = reduce(or_, map(_cues_of, chunks[1:]), _cues_of(chunks[0]) & ~NAME)
            if chunks[-1][-1].isalnum() and fold(chunks[0]) in _OPENS_QUESTION:
                cues |= ASKS
            yield chunks, cues


def cues_in(text: str) -> int:
    return reduce(or_, (cues for _, cues in sentences(text)), 0)


@memo(longest=24, chars=1_500_000)
def _cues_of(chunk: str) -> int:
    parts = words(chunk)
    cues = sum(cue for cue, known in _WORDS.items() if not known.isdisjoint(parts))
    if chunk.rstrip("!\"')*_”").endswith(("?", "？", "؟")):
        cues |= ASKS
    if _DIGIT.search(chunk):
        cues |= NUMBER
    if chunk.lstrip("\"'(“«")[:1].isupper() and not cues & (SELF | TIME):
        cues |= NAME
    if _HAS_UNSPACED.search(chunk):
        cues |= sum(cue for cue, pattern in _WITHOUT_SPACES.items() if pattern.search(chunk))
    return cues
