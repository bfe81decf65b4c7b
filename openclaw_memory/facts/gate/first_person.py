"""The shapes of clause that open with "I" or "we", by frame. Each has an example as its key."""

from openclaw_memory.facts.gate import word_classes as w
from openclaw_memory.facts.gate.shape import MIGRATED, MOVED, OWNED, WILL_DO, Shape
from openclaw_memory.facts.gate.word_classes import (
    ADVERBS,
    PAST,
    REPLIES,
    THING,
    VERB,
    WORD,
)

_DECIDED = r"decided|agreed (?:to|on|that)|chosen?|settled on|opted|went with|switched (?:to|from)"
_EMPLOYER = (
    r"(?:at|for) (?!home|night|\d|an? few|fun|free|money|a living"
    r"|.{0,40} (?:on weekends|too|part-time)\b)"
)
_HIRED = r"(?:started|got|took) (?:working|a (?:new )?job) (?:at|for|with) "
_LIKES = (
    rf"{w.LIKING} (?:(?!my life|myself){THING}|(?:it )?when "
    r"|(?:those|ones) (?:with|that)|to (?:know|see|hear) \w"
    rf"|it (?!{w.FUNCTION_WORD}|{w.ADVERB}|more|better|though|lol)[a-z]{{3,12}}\W*$)"
    r"|prefer that \w+ (?:be|are|is|stay)\b"
)
_LASTINGLY_UNABLE = rf"(?!{w.IN_A_FIX}){VERB}(?: {THING}(?!the |my |now|right|for long)|\W*$)"

_IN_EITHER_PAST = {
    "we chose Go": Shape("decision", 3, f"{_DECIDED}|{MIGRATED}"),
    "I moved to Porto": Shape("fact", 4, MOVED, slot="home"),
    "I got a job at Acme": Shape("fact", 4, _HIRED, slot="employer"),
    "I stopped smoking": Shape(
        "fact", 4, r"(?:stopped|quit|given up|gave up) (?:\w{2,20}ing\b|my job)", most_words=20
    ),
    "I gave up sugar": Shape(
        "fact", 3, rf"(?:quit|given up|gave up) (?!{w.FUNCTION_WORD}){THING}", most_words=20
    ),
    "I went vegan": Shape("fact", 4, rf"(?:gone|went|became|become) {w.TRAIT}"),
    "I promised Ben a reply": Shape("open_loop", 3, "promised", most_words=40),
}
_DONE = {
    "I paid the rent": Shape(
        "done", 1, rf"{PAST} (?:the|my|our|with|off|\w+'s|[a-z]+\W*$)", most_words=14
    )
}
_DOES = {
    "I like it when you cite sources": Shape(
        "rule",
        4,
        rf"(?:prefer|like|want|need|hate|dislike) (?:(?:it )?(?:when|if|that) you "
        rf"|you to (?:always|never|stop) |{WORD}{{0,4}}{REPLIES})",
    ),
    "I go by Al": Shape("rule", 5, "go by (?!the|bus|car|train)", slot="name", most_words=6),
    "I love jazz": Shape(
        "preference",
        4,
        rf"{_LIKES}|{w.LEANING} {THING}|make (?:it )?a point (?:to|of)"
        r"|keep (?:kosher|halal)",
    ),
    "I need large fonts": Shape(
        "preference",
        3,
        rf"(?:need|want) (?!{w.FUNCTION_WORD}|{w.POINTING}|some|more|help|\d)"
        rf"{WORD}{{0,2}}(?!{w.ABOUT_THE_CHAT}|{w.ADVICE})[a-z]{{3,20}}(?<=[^su]s)\b",
        most_words=25,
    ),
    "I live in Porto": Shape(
        "fact", 4, r"(?:live|reside) (?:now )?(?:in|at) (?!an? |fear|hope)", slot="home"
    ),
    "I work at Acme": Shape("fact", 4, f"work {_EMPLOYER}", slot="employer"),
    "I work as a nurse": Shape("fact", 4, "work as ", slot="job"),
    "I take my coffee black": Shape(
        "preference",
        4,
        r"(?:take|drink) my \w+ \w+(?:,|\W*$)"
        rf"|(?:want|need) (?!to ){WORD}{{1,6}}(?:on|for|in) (?:all|every) ",
    ),
    "I need silence to study": Shape(
        "preference",
        3,
        rf"(?:need|want) {WORD}{{1,3}}to (?:study|work|focus|sleep|concentrate)"
        r"|(?:need|want) an? [^,.]{3,60}(?:, (?:no|not|nothing)| (?:because of|due to) my) \w",
        most_words=25,
    ),
    "I turned 40": Shape("fact", 3, r"turned \d\d?\b", slot="age", most_words=8),
    **_IN_EITHER_PAST,
    "I owe Ben a reply": Shape(
        "open_loop", 3, r"owe (?!you|it)|need to (?:follow up|get back to)", most_words=40
    ),
    "I must renew the lease": Shape(
        "commitment", 4, rf"(?:must|gotta|promise|(?:need|plan|intend) to) {WILL_DO}", most_words=40
    ),
    "I learn best by doing": Shape(
        "preference",
        4,
        rf"{WORD}{{1,3}}(?:best|better|most effectively) "
        r"(?:when|with|in|through|by|from|at|if|using|on)\b",
    ),
    "I find lectures dull": Shape(
        "preference",
        4,
        rf"find (?:(?!{w.POINTING}|out|the (?!\w+ of))"
        rf"|it {WORD}{{1,2}}(?:to|when) )",
    ),
    "I think spas are a waste": Shape(
        "preference",
        3,
        rf"(?:think|feel|consider) (?:that )?(?!the |my |our |we |i |{w.POINTING})"
        rf"{WORD}{{1,5}}{ADVERBS}(?:an? )?{w.JUDGEMENT}",
        most_words=30,
    ),
    "I feel uneasy in crowds": Shape(
        "preference",
        4,
        rf"feel {ADVERBS}(?:(?:most|more|less) )?(?:\w{{0,2}}comfortable|uneasy|unsafe|awkward"
        rf"|claustrophobic|at ease|out of place) (?:in|with|at|on|about|around) {THING}",
    ),
    "I get dizzy easily": Shape(
        "preference",
        4,
        rf"(?:get|feel|become) {ADVERBS}(?!an? |the |{w.PRONOUN}|like |errors?)"
        rf"{WORD}{{1,2}}{ADVERBS}(?:when|around|during|after|easily|(?<=ed )by|(?<=ness )on"
        r"|(?<=ble )\w{2,14}ing|(?:(?<=ous )|(?<=ck )|(?<=red )|(?<=sy ))(?:on|in|from|with)"
        r"|(?<=distracted )in)\b",
    ),
    "I grew up in Graz": Shape(
        "fact",
        3,
        r"was (?:born|diagnosed)|grew up|got (?:married|engaged)|adopted an?\b",
        most_words=25,
    ),
    **_DONE,
    "I play chess": Shape(
        "fact", 2, rf"{VERB} {THING}(?!the |my |up\b|down\b|to \w+ |\w+ it\b)", most_words=14
    ),
}
_HABITUALLY = {
    "I always order fish": Shape(
        "preference",
        4,
        rf"(?:{VERB}|take|read|make|get|order|want|write|keep|do|try to|start"
        rf"|need|accept|look for) {THING}",
    )
}
_STANCE = {
    "I firmly believe that zoos are cruel": Shape(
        "preference", 4, rf"(?!{PAST}|suspect|doubt|agree){WORD}(?:that )?{THING}"
    )
}
_DOES_NOT = {
    "I don't want long answers": Shape(
        "rule", 4, rf"(?:like|want|need) (?:it when you |you to |{WORD}{{0,4}}{REPLIES})"
    ),
    "I don't eat pork": Shape(
        "preference",
        4,
        rf"(?:{w.LIKING}|{VERB}|do|take|read|care (?:for|about)|believe in"
        rf"|get along with|see the (?:appeal|point) (?:of|in)|care less about"
        rf"|want(?! to)|feel (?:comfortable|safe)|have (?:any |much )?{w.ATTITUDE}) {THING}",
    ),
    "I don't drive": Shape(
        "preference",
        4,
        rf"{_LIKES}|want to .{{2,60}} (?:any|ever|because)|{VERB}\W*$"
        rf"|(?:want|wish) to {_LASTINGLY_UNABLE}",
    ),
    "I don't have a car": Shape("fact", 3, rf"have (?:an? |any )?{OWNED}\w", most_words=12),
}
_CANNOT = {
    "I can't stand olives": Shape(
        "preference",
        4,
        r"(?:stand|bear|tolerate|handle|stomach|abide|eat|drink|digest|consume"
        rf"|have|wear|afford|drive|swim|be (?:around|near|in|bothered with)|do|deal with)"
        rf" {THING}",
    ),
    "I can't run because of my knee": Shape(
        "preference", 4, rf".{{3,80}} (?:due to|because of) |get into {THING}"
    ),
    "I can't ski": Shape("preference", 3, _LASTINGLY_UNABLE, most_words=20),
}
_IS = {
    "I'm allergic to nuts": Shape(
        "preference", 5, r"(?:allergic|intolerant) to |\w{3,12}[ -]intolerant"
    ),
    "I'm scared of heights": Shape(
        "preference", 4, rf"{w.FEELING} (?!(?:[a-z]{{2,5}} )?{w.PRONOUN}|i\b)"
    ),
    "I'm unable to climb stairs": Shape(
        "preference",
        4,
        rf"(?:unable|willing|(?<=not )able) to {_LASTINGLY_UNABLE}|(?:tired|sick) of {THING}"
        r"|done with (?!the|my|our|th[ie]|that|it|you)\w+ \w+s\b"
        r"|more of an? \w|\w{3,14}-(?:conscious|averse|minded|oriented|focused)",
    ),
    "I'm moving to Porto": Shape(
        "fact", 3, r"(?:moving|relocating) to (?!the next|an?other)", most_words=20
    ),
    "I'm a big jazz fan": Shape(
        "preference", 4, rf"an? {WORD}{{0,3}}(?:fan|lover)\b(?! of {w.PRONOUN})"
    ),
    "I'm based in Porto": Shape(
        "fact", 4, r"(?:living|based) (?:in|at) (?!an? |fear|hope)", slot="home"
    ),
    "I'm working at Acme": Shape("fact", 4, f"(?:working|employed) {_EMPLOYER}", slot="employer"),
    "I'm starting a new job at Acme": Shape(
        "fact", 4, r"starting (?:work |a new job )(?:at|with) ", slot="employer"
    ),
    "I'm working as a nurse": Shape("fact", 4, "working as ", slot="job"),
    "I'm 34": Shape(
        "fact", 3, r"\d\d?(?: years? old| ?yo\b| now\b| and (?!a half)|\W*$)", slot="age"
    ),
    "I'm waiting to hear from Ben": Shape(
        "open_loop", 3, r"waiting (?:to hear|(?:for|on) .{1,60} (?:from|to) )", most_words=40
    ),
    "I'm going with Go": Shape("decision", 3, rf"(?:going|sticking) with {THING}"),
    "I'm going to call Ben": Shape(
        "commitment", 4, rf"(?:going to|gonna|due to|supposed to) {WILL_DO}", most_words=40
    ),
    "I'm a nurse": Shape(
        "fact",
        4,
        rf"an? (?!bit|little|lot|tad|few|ai\b|user|fan|{WORD}?{w.NAME_CALLING})\w"
        rf"|{w.TRAIT}|from \w|on an? {WORD}{{0,3}}(?:diet|budget)",
        most_words=45,
    ),
    "I'm trying to avoid sugar": Shape(
        "preference", 4, r"trying to (?:avoid|cut|reduce|limit|quit|stay away)(?! the )"
    ),
    "I'm learning Greek": Shape(
        "fact",
        3,
        rf"(?:learning|studying|training for|saving for|expecting an?) {THING}",
        most_words=20,
    ),
    "I'm Ana": Shape("fact", 5, r"[a-z]{2,20}\W*$", slot="?"),
}
_HAS = {
    "I have a nut allergy": Shape(
        "preference",
        4,
        rf"(?:got )?(?:(?!your){WORD}){{0,5}}{w.ATTITUDE}"
        rf"|to (?:avoid|stay away|limit)|a hard time (?:with )?{THING}"
        rf"|trouble (?!{w.IN_A_FIX}|logg|sign|connect|access|install|runn|load|gett|find)\w+ing "
        r"(?:with|when|in|on|without)\b|an? (?:bad|weak|sensitive) (?!feeling|day|time|idea)"
        r"|(?:limited|chronic|poor) (?!time|access)\w"
        r"|had (?:an? )?(?:bad|poor|negative) experience",
    ),
    "I've always loved jazz": Shape(
        "preference", 4, rf"(?:liked|loved|hated|preferred|enjoyed|avoided|disliked) {THING}"
    ),
    **_IN_EITHER_PAST,
    "I have to get back to Ben": Shape(
        "open_loop", 3, r"(?:yet )?decided|to (?:follow up|get back to)", most_words=40
    ),
    "I have to renew the lease": Shape("commitment", 4, rf"(?:got )?to {WILL_DO}", most_words=40),
    "I have two cats": Shape(
        "fact",
        3,
        rf"(?:got )?{OWNED}(?!some|any|nothing|enough|read|put|set|run|come|done"
        r"|a (?:few|lot|couple)|\d{3}|\w+ \w{2,14}ing\b)\w",
        most_words=14,
    ),
    **_DONE,
}
_WOULD = {
    "I'd prefer short answers": Shape(
        "rule",
        4,
        rf"(?:prefer|like|rather) (?:(?:it )?(?:if|that) you |you (?!to)"
        rf"|you to (?:always|never|stop) |{WORD}{{0,3}}{REPLIES})",
    ),
    "I'd rather walk": Shape(
        "preference",
        4,
        rf"(?:rather|prefer|sooner|like to (?:avoid|stick|stay away)) {THING}"
        r"(?!not(?: to)?(?: say| talk|\W*$))|like to keep my ",
    ),
}
_WILL = {
    "I'll stick with Go": Shape(
        "decision", 3, rf"(?:(?:go|stick) with|use) {THING}(?!.{{0,80}}\b(?:today|tomorrow))"
    ),
    "I'll call Ben": Shape("commitment", 4, WILL_DO, most_words=40),
}
_STILL = {
    "I still owe Ben a reply": Shape(
        "open_loop", 3, r"need|have to|owe|waiting|to |(?<=n't )\w", most_words=40
    )
}

FRAMES = {
    "does": _DOES,
    "habitually": _HABITUALLY,
    "firmly": _STANCE,
    "does not": _DOES_NOT,
    "cannot": _CANNOT,
    "is": _IS,
    "has": _HAS,
    "would": _WOULD,
    "will": _WILL,
    "still": _STILL,
}
