"""The shapes that open with "my", a verb or a thing, by frame. Each has an example as its key."""

from openclaw_memory.facts.gate import word_classes as w
from openclaw_memory.facts.gate.shape import MOVED, OWNED, WILL_DO, Shape
from openclaw_memory.facts.gate.word_classes import (
    ADVERBS,
    COMMAND,
    PAST,
    REPLIES,
    THING,
    VERB,
    WORD,
)

_OWNS = {
    "my name is Ana": Shape("fact", 5, r"name(?:'s| is) ", slot="name"),
    "my pronouns are she/her": Shape("rule", 4, r"(?:preferred )?pronouns are ", slot="pronouns"),
    "my favourite band is Low": Shape(
        "preference",
        4,
        rf"{WORD}{{0,2}}(?:fav(?:ou?rite|e)?|preferred|go-to|preference"
        rf"|priority|ideal|concern when|taste in) {WORD}{{0,5}}(?:is|are|leans?)\b",
    ),
    "my knees can't handle running": Shape(
        "preference",
        4,
        rf"{OWNED}{WORD}{{1,2}}(?:reacts? (?:badly|poorly)|only allows?"
        r"|can(?:'?t|not) (?:handle|take|tolerate)|(?:told|advised|wants) me (?:not )?to "
        r"(?:avoid|stay|cut|limit|eat|drink))",
        most_words=25,
    ),
    "my thesis is due on Friday": Shape(
        "commitment", 4, rf"{WORD}{{1,6}}(?:is due|are due)|{WORD}{{0,4}}deadline", most_words=30
    ),
    "my son is allergic to nuts": Shape(
        "fact", 4, rf"{OWNED}{WORD}{{1,3}}{ADVERBS}(?:is|are) {ADVERBS}allergic", most_words=20
    ),
    "my sister is a nurse": Shape(
        "fact",
        3,
        rf"{OWNED}{WORD}{{1,3}}{ADVERBS}(?:is|are) {ADVERBS}"
        rf"(?:an? (?!bit|lot|{WORD}?{w.NAME_CALLING})|called|named|{w.TRAIT})",
        most_words=20,
    ),
    "my sister lives in Graz": Shape(
        "fact",
        3,
        rf"{OWNED}{WORD}{{1,3}}{ADVERBS}(?:lives|works (?:at|as|for|in)|loves|hates"
        r"|prefers|likes|studies|speaks|turns|prohibits|forbids|starts (?:school|work|college)"
        r"|has (?!been|to|an? (?:few|lot)|\w+e[dn]\b)"
        r"|(?:can'?t|doesn'?t|don'?t|does not) (?:eat|drink|like|allow))",
        most_words=20,
    ),
    "my locker is 58": Shape(
        "fact",
        3,
        rf"{OWNED}{WORD}{{1,5}}(?:is|are|(?:has )?(?:changed|moved) to) "
        rf"(?!not\b|that\b|{w.PRONOUN})",
        slot="?",
        most_words=16,
    ),
}
_COMMANDS = {
    "call me Al": Shape(
        "rule",
        5,
        r"(?:call me|address me as|refer to me as) (?!back|at |on |when|if |later|in "
        r"|tomorrow|an? |crazy|after|before|maybe|tonight)\w",
        slot="name",
    ),
    "always cite sources": Shape(
        "rule",
        5,
        r"(?:always|never|don'?t ever|do not ever) (?!give up|be (?:there|afraid))"
        rf"(?:{COMMAND}|{VERB}(?<![^s]s)(?<!ful)(?<!good)(?<!nice)(?<!great)(?<!happy)(?<!glad)"
        r"|provide|include|keep|take|set|let|open|create|present|change|try to|look) \S",
    ),
    "from now on, use metric": Shape(
        "rule",
        5,
        rf"{w.FOR_GOOD}(?:[^,]{{0,80}},)? (?:please |i want you to |you should )?"
        rf"(?:always |never |only |don'?t |do not )?(?:{COMMAND}|no |stop )",
    ),
    "use metric from now on": Shape(
        "rule", 5, rf"(?:only |don'?t |do not )?{COMMAND}[^.]{{0,120}} {w.FOR_GOOD}", most_words=20
    ),
    "stop using emojis": Shape(
        "rule",
        5,
        rf"(?:stop|quit) (?:\w{{2,20}}ing\b|with the )(?! ?{w.PRONOUN}\W*$)",
        most_words=25,
    ),
    "keep your answers short": Shape(
        "rule",
        4,
        rf"(?:keep|make) (?:all )?(?:your |the )?{REPLIES}|you keep \w{{2,20}}ing "
        rf"(?!me\b)|your {REPLIES} (?:are too|should|need|must)",
        most_words=20,
    ),
    "you're too formal": Shape(
        "rule",
        4,
        r"you(?:'re| are) (?:being )?(?:way |far |much )?too (?!kind|good|nice)"
        r"|no more (?!questions|thanks)\w|(?:no|less|fewer) [\w -]{3,30},? please\b"
        rf"|\w{{3,10}}er {REPLIES},? please\b",
        most_words=20,
    ),
    "no emojis": Shape(
        "rule",
        4,
        r"no (?!worries|problems|thanks|ideas|questions|updates|news|plans|regrets"
        r"|issues|changes|results|errors|promises)\w{3,20}(?<=[^s]s)\W*$",
    ),
    "when I send a link, summarise it": Shape(
        "rule",
        4,
        r"when(?:ever)? (?:i|you) [^,]{3,80}, (?:please )?(?:always |never |don'?t )?"
        rf"{COMMAND}",
    ),
    "don't use emojis": Shape(
        "rule",
        4,
        rf"(?:don'?t|do not|not) {COMMAND} (?!{w.POINTING}|the |up\b|me wrong|sorry"
        r"|silly|shy|afraid|any(?:one|body))",
        most_words=20,
    ),
    "only suggest vegan places": Shape(
        "rule",
        4,
        r"avoid (?:suggesting|recommending|mentioning|using|any) "
        r"|only (?:suggest|recommend) ",
        most_words=20,
    ),
    "you can use emojis again": Shape(
        "rule", 4, rf"you (?:can|may) {COMMAND} {THING}.{{1,40}} again\b", most_words=20
    ),
    "be brief": Shape(
        "rule",
        4,
        r"be (?:more |less |brief|concise)|(?:write|answer) (?:to me |me |only )+in "
        r"|(?:reply|respond|speak|talk) (?:to me |only )*in ",
        most_words=8,
    ),
    "remind me to call Ben": Shape(
        "open_loop",
        3,
        r"remind me (?!what|how|who|why|where|when|which|of|again)|to-?do:"
        r"|note to self|let'?s (?:come|get|circle) back to|still (?:need to|waiting)",
        most_words=40,
    ),
    "let's go with Go": Shape(
        "decision", 3, rf"(?:final )?decision:|let'?s (?:go with|stick with|use) {THING}"
    ),
    "need to renew the lease": Shape(
        "commitment", 4, rf"(?:need to|gotta|have to) {WILL_DO}", most_words=20
    ),
    "allergic to nuts": Shape("preference", 5, "allergic to "),
    "no seafood for me": Shape(
        "preference", 4, rf"no (?!{w.ABOUT_THE_CHAT}|worries|thanks|luck)[\w -]{{3,30}} for me\b"
    ),
    "not a fan of olives": Shape(
        "preference",
        4,
        r"(?:(?:not|never been) (?:really )?(?:a (?:big |huge )?fan of|into"
        rf"|keen on)|can'?t (?:stand|eat|do)|(?:big|huge) fan of) {THING}|{w.LIKING_ELSEWHERE}",
    ),
    "hate olives": Shape(
        "preference",
        3,
        r"(?:love|hate|prefer|dislike|don'?t (?:like|eat|drink)) "
        rf"{THING}(?!the |is |to |ya\b|all |\w+ing\b|and )",
        most_words=8,
    ),
    "vivo en Madrid": Shape("fact", 4, w.HOME_ELSEWHERE, slot="home"),
    "just moved to Porto": Shape("fact", 4, rf"(?:just )?{MOVED}", slot="home", most_words=8),
    "give me a table": Shape(
        "request", 2, rf"{COMMAND} (?!me more|on\b|going|again|it again)", most_words=20
    ),
    "paid the rent": Shape(
        "done", 1, rf"(?:already |finally )?{PAST} (?:the |my |our |{THING}\w+\W*$)", most_words=14
    ),
}
_ABOUT_A_THING = {
    "the report is due on Friday": Shape(
        "commitment", 4, rf"{WORD}{{0,8}}(?:is due|are due|deadline(?: is|'s|:))", most_words=30
    ),
    "crowds make me anxious": Shape(
        "preference",
        4,
        rf"(?!{w.POINTING}){WORD}{{1,10}}(?:{w.AFFECTS_ME}"
        rf"|(?:is|are) {ADVERBS}{w.VERDICT}"
        rf"|(?:is|are)n'?t {ADVERBS}(?:for me|my (?:thing|cup|style)))",
        most_words=30,
    ),
    "it's important to me that it is quiet": Shape(
        "preference",
        4,
        rf"it(?:'?s| is) {ADVERBS}(?:important|essential|crucial) "
        r"(?:(?:to|for) me (?:that|to)|that my) |the only \w+ i \w+ (?:is|are) |for me, \w",
        most_words=30,
    ),
    "flights are booked": Shape(
        "done", 1, rf"(?!{w.POINTING}){WORD}{{1,4}}(?:is|are) (?:all |now )?(?:{PAST}|done)\W*$"
    ),
}

FRAMES = {
    "owns": _OWNS,
    "commands": _COMMANDS,
    "thing": _ABOUT_A_THING,
}
