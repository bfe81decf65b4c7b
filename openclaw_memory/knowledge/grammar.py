"""The shapes of clause in which people say something lasting about themselves.

These are patterns of grammar and closed classes of words. None names a topic. Each is matched at
the start of one clause, in lower case and with straight apostrophes, and every repeat is bounded.
"""

import re
from functools import cache
from typing import NamedTuple

from openclaw_memory.records.facts import Kind, Signal
from openclaw_memory.search.languages import BASE_FORMS


class Shape(NamedTuple):
    kind: Kind | Signal
    importance: int
    pattern: str
    slot: str | None = None
    most_words: int = 70
    """The looser a pattern, the shorter the clause that it is trusted in."""


def _any(words: str) -> str:
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + r")\b"


_ADVERB = _any(r"""
    (?!apply|reply|rely|supply|fly)\w{2,14}ly also just still now much very quite rather so too
    pretty kind_of kinda sort_of do always often sometimes super already even
""")
_ADV = rf"(?:{_ADVERB},? ){{0,3}}"
_I = rf"(?:i|we) {_ADV}"
_I_AM = rf"(?:i'?m|i {_ADV}am|we're|we are|i(?:'ve| have) (?:always been|never been|become)) {_ADV}"
_I_HAVE = rf"(?:{_I}have(?: got)?|i'?ve got|we've got) "
_NOT = _any("don'?t do_not never no_longer won'?t will_not would_never wouldn'?t")
_CANNOT = _any("can'?t cannot can_not can_no_longer can_only must_not shouldn'?t")
_WORDS = r"(?:[\w'-]{1,30},? )"

_POINTING = _any(r"""
    it that this these those them you your u him her how what the_(?:idea|way|sound|look|answer)
    the_(?:first|second|third|last|other|latter|former|following|above) to_(?:ask|say|know|hear|see)
    here there both either so too myself one option
""")
_THING = rf"(?!{_POINTING})(?=\S)"
"""What follows names something, instead of pointing into the conversation."""

_OF_THE_MOMENT = _any("""
    think thought know understand see get guess hope wish mean suppose believe agree disagree want
    need wonder remember recall forget feel say said tell ask thank appreciate apologi[sz]e assume
    bet doubt expect imagine notice reali[sz]e suspect mind care seem figure find try keep wait
    have has had am was were are be been do did does can could will would shall should may might
    must cannot gotta wanna gonna dunno hear look miss promise swear admit confess insist suggest
    recommend request require demand command order challenge dare accept give put set let read cut
    hit quit left lay hurt shut receive click type enter open call send pass attach paste include
    provide present come start stop add change select press create define write make take ran
    and or but too to the an? in on of as at for with is not no just also really still now so even
    only kinda almost already never always often sometimes rather quite very much all both
    don'?t didn'?t can'?t won'?t haven'?t wasn'?t couldn'?t wouldn'?t shouldn'?t hadn'?t
""")
_PAST = rf"(?:[a-z]{{1,18}}[a-df-z]ed\b|{_any(' '.join(BASE_FORMS))})"
_HABIT = rf"(?!{_OF_THE_MOMENT}|{_PAST}|\w{{2,14}}ly\b)[a-z]{{2,20}} "
"""A verb in the simple present, which in English states a habit."""

_LIKING = _any("""
    like love enjoy adore prefer favou?r hate dislike detest despise loathe abhor avoid refuse
    value prioriti[sz]e boycott oppose dread fear crave
""")
_LEANING = _any(r"""
    tend_to try_to_(?:avoid|stay|keep|eat|stick|limit|only) steer_clear stay_away shy_away stick_to
    insist_on swear_by care_(?:about|a_lot|deeply) believe_in gravitate lean_towards? object_to
    thrive adhere_to opt_for suffer_from struggle_(?:with|to) (?:have|need)_to_avoid must_avoid
    need_to_(?:follow|stick|stay) want_to_avoid (?:want|need|require)_(?:all_)?my
""")
_FEELING = _any(r"""
    allergic sensitive intolerant afraid scared terrified frightened uncomfortable
    (?:interested|comfortable)(?!_in_(?:learning|knowing|hearing|how|what|your)) into passionate
    keen fond opposed against committed averse prone obsessed partial particular picky
    conscious unwilling uninterested indifferent put_off turned_off bothered drawn repulsed
""")
_ATTITUDE = _any(r"""
    aversions? preferences? dislike distaste disdain allerg(?:y|ies) intolerances? sensitivit(?:y|ies)
    fear \w{0,12}phobia interest passion love hatred weakness soft_spot patience tolerance desire
    restrictions? objections? commitment policy rule condition disorder disability difficulty
""")
_MOOD = _any("fantastic ecstatic optimistic pessimistic frantic enthusiastic nostalgic human")
_TRAIT = f"(?!{_MOOD})" + _any(r"""
    [a-z]{2,14}(?:ian|gan|can|man|ic|iac|ist|ish|ese|nant)
    [a-z]{2,12}(?:_|-)(?:handed|free|blind|sighted|impaired) colou?rblind
    married single engaged divorced widowed retired deaf blind sober gay bi trans non-?binary
    disabled self-employed unemployed bilingual muslim hindu french dutch greek swiss fluent
""")
_ABOUT_THE_CHAT = _any(r"""
    questions? problems? issues? errors? bugs? ideas? requests? tasks? doubts? quer(?:y|ies) point
    guess bad apolog(?:y|ies) mistake fault answers? messages? prompt code script function files?
    text list table string array input output data(?:set|frame)? following feeling look clue
    understanding thoughts? concerns? attempt example sentence hope pleasure turn day mind head
""")
_OWN = rf"(?:my|our) (?!{_WORDS}{{0,2}}{_ABOUT_THE_CHAT})"
_FOR_GOOD = _any(r"""
    from_now_on from_here_on going_forward in_(?:the_)?future henceforth every_time each_time
    whenever by_default at_all_times next_time
""")
_YOU_TO = (
    r"(?:i(?:'d| would)? (?:want|need|like|prefer) (?:you|u) (?:to )?|(?:can|could|would) you )"
)
_ASK = rf"(?:{_YOU_TO}|you (?:should|must|need to|have to) )?(?:please |pls |just )?"
_REPLIES = _any("answers replies responses messages explanations summaries")
_COMMAND = _any("""
    use reply answer respond write speak talk give show tell send make keep add include put format
    translate summari[sz]e explain list check ask convert be skip drop remove start end sign cite
    call address refer mention suggest recommend remind confirm run avoid shorten rewrite find get
    book order play read draft sort round assume say share post delete schedule
""")

SHAPES = (
    # How the bot should behave.
    Shape("rule", 5, rf"{_ASK}(?:call me|address me as|refer to me as|i go by) "
          r"(?!back|at|on|when|if|later|tomorrow|in|an?|crazy|after|before|maybe|tonight)\w", "name"),
    Shape("rule", 5, rf"{_ASK}(?:always|never|don'?t ever|do not ever) "
          rf"(?!mind|heard|been|{_PAST}|\w{{1,20}}(?:ing|ful|[^s]s)\b|good|nice|great|happy|glad"
          r"|an?\b|the\b|here|there|too|so\b|again|thought|knew|had|have|was|is\b)\w{2,20} \S"),
    Shape("rule", 5, rf"{_FOR_GOOD}[^,]{{0,80}},? {_ASK}(?:always |never |only |don'?t |no )?"
          rf"(?:{_COMMAND}|no )"),
    Shape("rule", 5, rf"{_ASK}(?:only |don'?t |do not )?{_COMMAND}.{{0,120}} {_FOR_GOOD}"),
    Shape("rule", 5, rf"{_ASK}(?:stop|quit) (?!{_POINTING})(?:\w{{2,20}}ing|with the) ?"
          rf"(?!{_POINTING}\W*$)", most_words=25),
    Shape("rule", 4, rf"{_ASK}(?:keep|make) (?:all )?(?:your |the )?{_REPLIES}"),
    Shape("rule", 4, rf"{_I}(?:prefer|like|want|need|hate|dislike|don'?t (?:like|want)) "
          rf"(?:(?:it )?(?:when|if|that) you |you to (?:always|never|stop) |{_WORDS}{{0,4}}{_REPLIES})"),
    Shape("rule", 4, rf"i(?:'d| would) (?:prefer|like|rather) (?:(?:it )?(?:if|that) you "
          rf"|you (?!to)|{_WORDS}{{0,3}}{_REPLIES})"),
    Shape("rule", 4, rf"(?:your {_REPLIES} (?:are|should|need|must)|you(?:'re| are) (?:being )?"
          r"(?:way |far |much )?too \w|no more (?!questions|thanks)\w)", most_words=20),
    Shape("rule", 4, rf"when(?:ever)? (?:i|you) [^,]{{3,80}}, {_ASK}(?:always |never |don'?t )?"
          rf"{_COMMAND}"),
    Shape("rule", 4, rf"{_ASK}(?:don'?t|do not|not) {_COMMAND} (?!{_POINTING}|the |me wrong|sorry"
          r"|silly|shy)", most_words=20),
    Shape("rule", 4, rf"{_ASK}(?:be (?:more|less) \w|(?:reply|respond|speak|talk|write|answer) "
          r"(?:to me |only )+in \w|(?:reply|respond|speak) in \w)", most_words=8),
    # Decisions, commitments and open loops.
    Shape("open_loop", 3, rf"(?:{_I}still (?:need|have|owe|haven'?t)|{_I_AM}waiting (?:for|on|to hear)"
          rf"|{_I}haven'?t (?:yet )?decided|{_I}owe (?!you|it)|to-?do:|note to self|{_ASK}remind me "
          r"(?!what|how|who|why|where|when|which|of|again)|let'?s (?:come|get|circle) back to"
          r"|(?:i|we) (?:need|have) to (?:follow up|get back to)|(?:i|we) promised)", most_words=40),
    Shape("decision", 3, rf"(?:(?:i|we)(?:'ve| have)? {_ADV}(?:decided|agreed (?:to|on|that)|chose|chosen"
          r"|settled on|opted|picked(?! up)|went with|switched (?:to|from))|(?:final )?decision:"
          rf"|(?:{_I_AM}(?:going|sticking)|(?:i|we)(?:'ll| will) (?:go|stick)|let'?s (?:go|stick)) with"
          rf" {_THING}|(?:let'?s|we'll|we will) use {_THING})"),
    Shape("commitment", 4, rf"(?:(?:i|we)(?:'ll| will| must| gotta| promise)|i'?ve got to"
          rf"|{_I}(?:have|need|plan|intend) to|{_I_AM}(?:going to|gonna|due to|supposed to))"
          r" (?!be (?:back|there|fine)|try|see|know|let you|check it)", most_words=40),
    Shape("commitment", 4, rf"{_WORDS}{{1,8}}(?:is due|are due|deadline is|deadline's)", most_words=30),
    # What a person has one of.
    Shape("fact", 4, rf"(?:{_I}(?:live|reside|am living)|{_I_AM}(?:living|based)) (?:now )?(?:in|at) "
          rf"(?!an? |fear|hope)|(?:i|we)(?:'ve| have)? {_ADV}(?:moved|relocated) (?:back |house )?"
          r"(?:from [^,]{2,40} )?to (?!the next|an?other)", "home"),
    Shape("fact", 4, rf"(?:{_I}work|{_I_AM}(?:working|employed)) (?:at|for) (?!home|night|\d|an? few)"
          rf"|i(?:'ve| have)? {_ADV}(?:started|got|took) (?:working|a (?:new )?job) (?:at|for|with) ",
          "employer"),
    Shape("fact", 4, rf"(?:{_I}work|{_I_AM}working) as ", "job"),
    Shape("fact", 5, r"my name(?:'s| is) ", "name"),
    Shape("fact", 3, rf"(?:{_I_AM}|{_I}turned )\d\d?(?: years? old| ?yo\b| now\b|\W*$)", "age"),
    # Likes, dislikes and boundaries.
    Shape("preference", 5, rf"(?:{_I_AM}(?:not |no longer )?)?(?:allergic|intolerant) to "),
    Shape("preference", 4, rf"{_I}(?:{_NOT} {_ADV})?(?:{_LIKING} {_THING}|{_LEANING} {_THING})"),
    Shape("preference", 4, rf"{_I}(?:{_NOT} {_ADV})?{_LIKING} (?:it when|my|to \w+ \w)"),
    Shape("preference", 4, rf"i(?:'d| would) {_ADV}(?:rather|prefer|never|sooner) {_THING}"
          rf"|i'?ve (?:always|never) (?:liked|loved|hated|preferred|enjoyed) {_THING}"),
    Shape("preference", 4, rf"{_I}{_NOT} {_ADV}(?:{_HABIT}|(?:do|take|read|care for|want(?: any| to"
          rf"(?! (?:know|be rude|bother)))?|believe in|feel (?:comfortable|safe)) ){_THING}"),
    Shape("preference", 4, rf"{_I}(?:{_NOT} {_ADV}{_HABIT.rstrip()}\W*$|{_CANNOT} {_ADV}(?:stand|bear"
          r"|tolerate|handle|stomach|abide|eat|drink|digest|consume|have|wear|afford|drive|swim"
          rf"|be (?:around|near|in)|do) {_THING}|{_CANNOT} .{{3,80}} (?:due to|because of) )"),
    Shape("preference", 4, rf"{_I_AM}(?:not |no longer )?{_ADV}(?:{_FEELING} (?!(?:in|to|of|with|about)"
          rf" {_POINTING}|{_POINTING}|i\b)|\w{{3,12}}[ -]intolerant|an? {_WORDS}{{0,2}}(?:fan|lover) )"),
    Shape("preference", 4, rf"{_I_HAVE}{_WORDS}{{0,5}}{_ATTITUDE}"),
    Shape("preference", 4, rf"{_I}\w{{2,14}} {_WORDS}{{0,2}}(?:best|better|most effectively) "
          r"(?:when|with|in|through|by|from|at|if|using|on)\b"),
    Shape("preference", 3, rf"{_I}(?:find (?!{_POINTING}|out)|find it (?:\w+ ){{1,2}}(?:to|when) "
          rf"|(?:get|feel|become) {_ADV}(?!an? |the |this |that |like |errors?)\w{{3,20}} {_ADV}"
          r"(?:when|if|in|on|around|with|by|from|during|at|after|\w{2,14}ing|easily)\b)"),
    Shape("preference", 4, r"(?:i|we) (?:\w{2,14}ly )?(?:always|never|only|usually|normally|typically"
          r"|exclusively|strictly|rarely|seldom|mostly|generally|primarily|regularly|hardly ever) "
          rf"(?:{_HABIT}|(?:take|read|make|have|get|order|want|write|keep|do|try to|start) ){_THING}"),
    Shape("preference", 4, r"(?:my|our) (?:\w+ )?(?:fav(?:ou?rite|e)?|preferred|go-to|preference) "),
    Shape("preference", 4, rf"(?:(?:not|never been) (?:really )?(?:a (?:big |huge )?fan of|into|keen on)"
          rf"|can'?t stand|(?:big|huge) fan of) {_THING}"),
    Shape("preference", 3, rf"(?!{_POINTING}){_WORDS}{{1,6}}(?:(?:is|are)(?:n'?t| not| just not)"
          r" (?:really )?(?:for me|my (?:thing|cup of tea|style))|(?:is|are) my (?:\w+ )?favou?rite"
          r"|(?:makes?|gives?) me (?:feel )?(?:sick|ill|nause|anxious|uncomfortable|dizzy|migraines"
          r"|headaches|a headache|hives|a rash)|(?:is|are) (?:very |really )?important to me"
          r"|(?:is|are) a (?:deal-?breaker|no-go|must for me))", most_words=25),
    Shape("preference", 4, _any(r"""
        prefiero (?:no_)?me_gustan? odio soy_(?:alérgic|vegan|vegetarian)[oa] prefiro
        (?:eu_)?(?:não_)?gosto_de (?:eu_)?odeio (?:eu_)?sou_(?:alérgic|vegan|vegetarian)[oa]
        je_préfère je_déteste j'adore je_n'aime_pas j'aime je_suis_(?:allergique|végétarienn?e?)
        ich_(?:bevorzuge|mag|hasse|liebe|esse_kein\w*|bin_(?:allergisch|vegan|vegetarier\w*))
        preferisco (?:non_)?mi_piac(?:e|ciono) sono_allergic[oa] я_(?:не_)?(?:люблю|предпочитаю|ем)
        у_меня_аллергия
    """) + r"(?! (?:eso|esto|ça|das|es|dich|isso|это|тебя)\b)"),
    Shape("preference", 4, r"我(?:很|最|不|比较|不太)?(?:喜欢|喜歡|讨厌|討厭|不吃)(?![你这這那它])"
          r"|我对.{1,12}过敏|私は.{1,30}(?:好き|嫌い|苦手|アレルギー)"),
    Shape("fact", 4, _any(r"""
        vivo_(?:en|em|a) (?:eu_)?moro_(?:em|no|na) me_mudé_a j'habite je_vis_à ich_(?:wohne|lebe)_in
        abito_a я_живу_в
    """) + "|我住在|我搬到", "home"),
    # Other stable facts.
    Shape("fact", 4, rf"{_I_AM}(?:not |no longer )?(?:an? (?!bit|little|lot|tad|few|idiot|mess|ai\b"
          rf"|user)\w|{_TRAIT}|(?:originally )?from \w|on an? {_WORDS}{{0,3}}(?:diet|budget))",
          most_words=45),
    Shape("fact", 3, rf"{_I_AM}(?:learning|studying|training for|saving for|expecting an?) {_THING}"
          r"|i (?:was born|grew up|was diagnosed|got married|got engaged|graduated|adopted)\b"
          rf"|(?:i|we)(?:'ve| have)? {_ADV}(?:(?:stopped|quit|given up|gave up) (?:\w+ing|my job)"
          rf"|(?:gone|went|became) {_TRAIT})", most_words=30),
    Shape("fact", 3, rf"{_OWN}{_WORDS}{{1,4}}(?:is|are|has changed to|changed to|moved to) {_ADV}"
          rf"(?!not\b|\w{{2,20}}ing\b(?<!morning)|that\b|to\b|as follows|{_POINTING})\S", most_words=25),
    Shape("fact", 3, rf"{_OWN}{_WORDS}{{1,3}}{_ADV}(?:lives|works (?:at|as|for|in)|loves|likes|hates"
          r"|prefers|studies|speaks|turns|has (?!been|to)|(?:can'?t|doesn'?t|don'?t) (?:eat|drink|like))",
          most_words=25),
    Shape("fact", 3, rf"(?:{_I_HAVE}|{_I}(?:don'?t|do not|no longer) (?:have|own) )(?!{_WORDS}{{0,3}}"
          rf"{_ABOUT_THE_CHAT}|{_POINTING}|{_PAST}|{_ADVERB}|(?:to|been|done|had|not|never|no|the|some"
          r"|any|nothing|time|enough|read|put|set|run|come|a (?:few|lot|couple))\b)\w", most_words=16),
    Shape("fact", 2, rf"{_I}{_HABIT}{_THING}(?!the )", most_words=30),
    # Signals.
    Shape("done", 1, rf"(?:i|we)(?:'ve| have)? {_ADV}(?:{_PAST}|done|did) (?:the|my|our|with|off|\w+'s"
          r"|[a-z]+\W*$)", most_words=14),
    Shape("request", 2, rf"{_ASK}{_COMMAND} (?!me more|on\b|going|again|it again)", most_words=20),
)  # fmt: skip


@cache
def _compiled() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<s{n}>{shape.pattern})" for n, shape in enumerate(SHAPES)))


def shape_of(clause: str) -> Shape | None:
    """The first shape that the start of this clause has."""
    match = _compiled().match(clause)
    if match is None or match.lastgroup is None:
        return None
    shape = SHAPES[int(match.lastgroup[1:])]
    return shape if clause.count(" ") < shape.most_words else None
