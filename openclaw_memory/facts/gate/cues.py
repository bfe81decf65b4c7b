"""The patterns with which the write gate splits a message, and weighs what surrounds a clause."""

import re

from openclaw_memory.facts.gate.word_classes import REMEMBER, REPLIES, any_of
from openclaw_memory.language.languages import word_set

IMPERSONAL_OPENINGS = word_set("""
    it it's its that that's thats this these those there there's they they're he he's she she's the
    a an what what's how how's where who why which is are was were did does have has any anything
    sounds looks glad nice congrats awesome
""")
TELLING = word_set("""
    i i'm im i've i'd i'll my me me. me! we we're please always never don't dont stop remember due
    deadline deadline: wrong wrong. wrong! not incorrect incorrect.
    now moved changed postponed rescheduled pushed bumped raised went done fixed sent paid booked
""")
"""A sentence that opens impersonally, and has none of these words, holds nothing."""
SENTENCE_END = re.compile(
    r"[.!?\n。！？](?:(?<=[\n。！？])|[.!?]{0,9}+(?!\S)(?<!\b[dms][rt]\.)(?<!\bmrs\.)(?<!\.[a-z]\.))"
)
_PLEASANTRY = any_of(r"""
    oh ah hi hey hello ok(?:ay)? well so also and but plus btw fyi ps yes yeah yep hmm um ugh lol
    haha wow omg
    thanks thank_you great cool sure anyway by_the_way honestly tbh now personally just_so_you_know
    for_the_record for_context heads_up one_more_thing (?:good|big)_news these_days nowadays
    (?:since|because|as|although|while)(?=_i)
""")
_CORRECTING = any_of(r"""
    no(?=[,.!]|_i\b|_my\b|_it|_wait) nope actually correction update sorry wait oops
    i_meant?(?:_that)? change_of_plans? scratch_that
    (?:that'?s|that_is|you'?re)_(?:wrong|not_right|incorrect) wrong(?=[,.!]) again(?=[,:])
    (?:i(?:'ve)?_(?:already_|just_)?told_you|(?:as_|like_)?i_said)(?:_before|_already)?(?:_that)?
""")
LEAD_IN = re.compile(
    rf"\s*+(?:(?:@[\w.-]{{1,40}}|(?P<fix>{_CORRECTING})|{_PLEASANTRY})(?![\w'-])[\s,.:;!—–-]{{1,4}}+"
    r"|[-*•] |\d\d?[.)] ){0,5}"
)
REMEMBER_FIRST = re.compile(
    r"(?:(?:can|could|will|would) you (?:please )?remember(?= that| this:)"
    rf"|(?:i (?:want|need) you to |please,? |pls |por favor,? |bitte |пожалуйста,? )?"
    rf"(?:{REMEMBER}))"
    r"(?! (?:when|how|what|who|where|why|me|the time|that time|cuando|quand|quando)\b)"
    r"[\s,:：，、-]{0,4}"
    r"(?:(?:this(?=[:,.!])|that|que|dass|che|dat|że|что|що|bahwa|att|أن)\b[:,]?|कि|qu')?\s{0,3}"
)
REMEMBER_AFTER = re.compile(
    r"(?:[,.;!-] ?(?:so |please ){0,2}(?:remember (?:that|this|it)|keep (?:that|this) in mind)"
    r"(?: please)?|(?:を|と|って|[。、])?覚えて(?:おいて|いて|て)?(?:ください|ね)?"
    r"|기억해 ?(?:줘|주세요|둬)?|याद रख(?:ना|ो|ें))[.!。]?$"
)
JOINT = re.compile(
    r" (?:(?:(?<=[,;:—–-] )|(?:and|but|because|since|as|so|though)(?: now)? )"
    r"(?=(?:i|im|my|we|please|always|never|don'?t|stop|call me|remember)\b)"
    r"|(?<=ing )(?=i (?:always|never|only|prefer) )"
    r"|(?P<elided>(?:and|but|so) |(?<=, )(?=(?:live|work) (?:in|at|for|as) ))"
    r"(?=(?:live|work|can'?t|cannot|prefer|avoid|do not|only|refuse"
    r"|dislike|hate|love|am|must|won'?t|will (?:not|only|never)"
    r"|need to avoid|strongly|have an?)\b))"
)
FOLLOWING_ON = re.compile(r", so | because | and (?:will|i) |, which ")
SETTING = re.compile(
    r"(?:i\b|my |due to|because|as an? |since|when|for |during|given|being|with |after|in |at |on )"
)
UNMARKED_SETTING = re.compile(
    r"(?:for|because of|due to|as an?|when|during|at|on|with|in(?= general|-person| public))"
    r"(?: (?!i\b)[\w'-]{1,20}+){1,6}(?= i[ '])"
)
"""A setting that no comma ends: "For ethical reasons I avoid leather"."""
QUESTION = re.compile(
    r"(?:(?:[,;:]| [—–-]|—)(?: so| and| but)?| so| and| but) ?(?<![a-z])"
    r"(?:(?:what|how|where|when|why|who|which)(?:'s| (?:\w+ )?(?:should|can|do|does|would|are|is))"
    r"(?! why)|(?:can|could|would|will|should|do|does|is|are|was) (?:you|i|we|there|that|it)|any)\b"
    r"| (?:(?:can|could) you|what should|any (?:ideas|tips|suggestions|rec\w+))\b"
)
NOT_OWN_WORDS = re.compile(
    r"```.*?(?:```|\Z)|^>[^\n]*|(?<!\w)[\"“«„][^\"“”«»„\n]{12,600}[\"”»“]"
    r"|(?<!\w)'(?:i|my|we)\b[^\n]{6,300}?'(?!\w)",
    re.DOTALL | re.MULTILINE,
)
MAY_QUOTE = re.compile(r"[`>\"“«„]")
HANDS_OVER_TEXT = re.compile(
    r"\b(?:(?:translat|paraphras|rephras|rewrit|summari[sz])e\b|proofread|pretend|role-?play"
    r"|imagine\b|suppose\b|hypothetical|act as|you are (?:an?|now)\b|let'?s (?:say|play)|dear \w"
    r"|(?:write|compose|draft) (?:me )?an? [^.:\n]{1,60}:"
    r"|how (?:do|would) (?:you|i) say|tradu[czi]|übersetz|перевед|the following"
    r"|(?:fix|correct|check|improve|edit) (?:this|the grammar|my (?:grammar|english|text))"
    r"|(?:wrote|writes|said|says|texted|replied)[^.\n:]{0,20}:)|翻[译訳譯]"
)
UNREAL = re.compile(
    r"\b(?:if|unless|whether|maybe|perhaps|wish|sa(?:id|ys?)|told|asked|thinks?|claims?|example)\b"
)
JOKING = re.compile(r"\b(?:just kidding|jk|just joking)\b|/s$|🙄")
SARCASTIC_OPENING = re.compile(r"\W*(?:(?:ha)+ |lol )?(?:oh (?:great|joy|wonderful)|yeah right)\b")
LAUGHTER = re.compile(r"\b(?:lol|lmf?ao|rofl|(?:ha){2,9})\b|[😂🤣💀]")
JUST_NOW = re.compile(
    r"\b(?:this time|this once|for now|right now|rn|at the moment|today|tonight|for this"
    r"|yesterday|last night|in this (?:one|case|reply|answer))\b"
)
HAS_A_DEADLINE = re.compile(r"\b(?:by|before|until|due|deadline|remind|promise)|\d")
CHANGE = re.compile(
    r"\b(?:any ?more|no longer|instead|changed|switched|again)\b|, not \w|prefer .{1,40} now\b"
)
COMPLAINT = re.compile(r"\b(?:stop|quit|don'?t|do not|no more|too)\b")
ABOUT_THIS_ONE = re.compile(r"\b(?:it|this|that|these|those|them|the|here|one)\b")
MANNER = re.compile(
    r"(?:please )?(?:use|reply|answer|respond|write in|speak|talk|be|keep|format|skip|avoid|cite)\b"
)
BARE_CORRECTION = re.compile(r"(?:it'?s|it is|it was|that'?s|the \w.{0,40} is) \w[^?]*$|\d\S*$")
ABOUT_THE_BOT = re.compile(
    r"\b(?:me|my|i|you|your|always|never|from now on|reply|answer|respond|speak|use|using|emojis?"
    rf"|be (?:more|less|brief|concise)|suggest\w*|recommend\w*|{REPLIES})\b"
)
"""In a room, an order without any of these words is more likely meant for another member."""
FIRST_PERSON_WORD = re.compile(r"\b(?:i|my|me|we|our)\b")
THIRD_PERSON = re.compile(r"(?:the )?user(?P<owner>['’]s)? (?P<verb>[\w']+)", re.IGNORECASE)
FIRST_PERSON = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "was": "was"}
