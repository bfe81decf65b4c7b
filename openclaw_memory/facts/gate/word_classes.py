"""The classes of words that the grammar is built from, as patterns. None of them names a topic."""

from openclaw_memory.language.languages import BASE_FORMS


def any_of(words: str) -> str:
    """A pattern for any one of these whole words. An underscore stands for a space."""
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + r")\b"


WORD = r"(?:[\w'-]{1,30}+,? )"
ADVERB = any_of(r"""
    also just still now much very quite rather so too pretty kind_of kinda sort_of always often
    sometimes super already even ever seldom rly rlly
    (?!apply|reply|rely|supply)[a-z]{4,16}+(?<=ly)
""")
ADVERBS = rf"(?:{ADVERB},? ){{0,3}}"
HABITUALLY = any_of("""
    always only usually normally typically exclusively strictly rarely seldom mostly generally
    primarily regularly hardly mainly solely religiously
""")
FIRMLY = any_of("firmly strongly strictly adamantly staunchly vehemently fundamentally morally")
"""Whatever someone is, thinks or feels in this way is a stance."""

PRONOUN = any_of("it that this these those them you your u him her their his how what one")
POINTING = rf"{PRONOUN}|" + any_of("""
    the_(?:idea|sound|look)(?!_of_(?!it|th(?:at|is)))
    the_(?:way|answer|first|second|third|last|other|latter|former|following|above)
    to_(?:ask|say|know|hear|see|bother|admit|break_it)
    here there both either so too myself option when
""")
THING = rf"(?!{POINTING})(?=\S)"
"""What follows names something, instead of pointing into the conversation."""

PAST = r"(?:[a-z]{3,20}+(?<=[^e]ed)|" + any_of(" ".join(BASE_FORMS) + " did left laid agreed") + ")"
_OF_THE_MOMENT = any_of("""
    think know understand see get guess hope wish mean suppose believe agree disagree want need
    wonder remember recall forget feel say tell ask thank appreciate apologi[sz]e assume bet doubt
    expect imagine notice reali[sz]e suspect mind care seem figure find try keep wait aim plan hear
    look miss promise swear admit confess insist suggest recommend request require demand command
    order challenge dare accept give put set let read cut hit quit lay hurt shut receive click type
    enter open call send pass attach paste include provide present come start stop add change setup
    select press create define write make take blame judge mention regret deserve owe cherish
""")
FUNCTION_WORD = any_of(r"""
    have has had am is was were are be been do did does can could will would shall should may might
    must cannot gotta wanna gonna dunno and or but to the an? in on of as at for with by up down out
    not no never once all both here there again so too def (?:do|did|ca|wo|have|was|could|would)n'?t
""")
VERB = rf"(?!{_OF_THE_MOMENT}|{FUNCTION_WORD}|{ADVERB}|{PAST}|{PRONOUN})[a-z]{{2,20}}+(?<!ing)"
"""Any verb in the simple present that is not about this moment. In English that states a habit."""

LIKING = any_of("""
    like love enjoy adore prefer favou?r hate dislike detest despise loathe abhor avoid refuse value
    prioriti[sz]e boycott oppose dread fear crave distrust mistrust
""")
LEANING = any_of("""
    tend_to try_(?:not_)?to_(?:avoid|stay|keep|eat|stick|limit|only|buy|use) steer_clear stay_away
    go_for(?!_an?_) steer_away keep_away rely_on depend_on benefit_(?:most_|more_)?from
    see_(?:no|little)_(?:value|point|appeal|use) respond_(?:well|best|poorly|badly)_to
    hold_an?_(?:strong_|deep_|firm_)?(?:preference|belief|aversion|dislike) lose_(?:interest|focus)
    shy_away stick_(?:to|with) insist_on swear_by care_(?:about|a_lot|deeply) believe_in gravitate
    lean_towards? object_to thrive adhere_to opt_for suffer_from struggle_(?:with|to)
    (?:(?:need|want|wish|plan|intend)_to|must)_(?:avoid|stick_to|stay_away|limit|minimi[sz]e|only)
    (?:want|need)_(?:all_)?my (?:aim|strive)_to try_to_support feel_strongly want_nothing_to_do
    must_have(?=_an?_)
    require abstain refrain take_(?:great_)?pride_in make_sure_to look_for
    (?:put|place)_(?:a_)?(?:high_|great_|lot_of_)?(?:value|premium|importance|priority|emphasis)_on
    consider_myself get_along_with appreciate(?!_(?:the|all|any|everything|being))
""")
FEELING = any_of(r"""
    allergic sensitive intolerant afraid(?=_of|_to) scared terrified frightened uncomfortable
    into passionate more_into big_on all_about loyal_to adamant devoted dedicated_to strict_about
    (?:determined|looking|hoping)_to_(?:avoid|stay|stick|keep|cut) (?<=not_)open_to no_fan uneasy
    (?<=only_)looking_for (?:fussy|serious|crazy|mindful|cautious|careful)_(?:about|of) reluctant
    (?:dead_)?set_against (?:bad|terrible|hopeless)_(?:at|with)
    (?:someone|the_(?:kind|type|sort)_of_\w+)_who
    resistant_to hesitant_to_(?:use|buy|try) attracted_to inclined_to(?:wards?)?(?!_(?:agree|think))
    (?:interested|comfortable)(?!_in_(?:learning|knowing|hearing)|_to) keen fond opposed against
    committed averse prone obsessed partial particular picky conscious unwilling willing_to_pay
    uninterested indifferent put_off turned_off drawn_to wary s[ck]eptical susceptible
    (?:bothered|repulsed|disgusted|fascinated|bored|annoyed|irritated|overwhelmed|distracted)_by
""")
ATTITUDE = any_of(r"""
    aversions? preferences? dislike distaste disdain allerg(?:y|ies) intolerances? fear interest
    sensitivit(?:y|ies) \w{0,12}phobia passion love hatred weakness soft_spot patience tolerance
    desire restrictions? objections? commitment policy condition disorder disability difficulty
    affinity fondness bias use_for taste_for penchant liking
""")
_MOOD = any_of("fantastic ecstatic optimistic pessimistic frantic enthusiastic nostalgic human")
TRAIT = f"(?!{_MOOD})" + any_of(r"""
    [a-z]{2,14}(?:ian|gan|can|man|ic|iac|ist|ish|ese)
    [a-z]{2,12}(?<!ing)(?:_|-)(?:handed|free|impaired)
    [a-z]{0,12}(?:_|-)?(?:blind|sighted) married single engaged divorced widowed retired deaf sober
    pregnant gay bi trans non-?binary disabled self-employed unemployed bilingual muslim hindu
    french dutch greek swiss fluent
""")
ABOUT_THE_CHAT = any_of("""
    questions? problems? issues? errors? bugs? ideas? requests? tasks? doubts? quer(?:y|ies) point
    guess bad apolog(?:y|ies) mistake fault answers? messages? prompt script function files? text
    list table string array input output data(?:set|frame)? following feeling look clue choice
    understanding thoughts? concerns? attempt example sentence hope pleasure turn mind head pic
    picture photo plans? time minute moment second chance headache
""")

NAME_CALLING = any_of("""
    joke mess nightmare disaster pain genius idiot moron fool clown legend noob potato failure wreck
    disgrace dumpster
""")
"""What people call themselves and their things without meaning it."""
AFFECTS_ME = any_of(r"""
    (?:makes?|gives?)_me_(?:feel_)?(?:sick|ill|nause\w+|anxious|uncomfortable|uneasy|nervous|dizzy)
    gives?_me_(?:migraines|headaches|a_headache|hives|a_rash|anxiety|nightmares)
    (?:overwhelm|bore|annoy|scare|terrif(?:y|ie)|bother|stresse?|drain|exhaust|irritate)s?_me
    (?:disgust|frustrate|distract|fascinate|frighten)s?_me (?:creep|freak|grosse?)s?_me_out
    (?:turn|put)s?_me_off drives?_me_(?:crazy|nuts|mad) helps?_me_(?:much_|far_)?(?:more|most|best)
    (?:do|does)(?:n'?t|_not)_(?:interest|appeal_to|agree_with|suit|sit_well_with)_me
    matters?_(?:a_lot_|more_|most_)?to_me works?_(?:best|better)_for_me
    (?:don'?t|do_not|never)_work_(?:well_)?for_me (?:go|goes|is|are)_against_my
    (?:has|have)_never_(?:appealed_to|interested|worked_for|suited|agreed_with)_me
    makes?_it_(?:hard|difficult|impossible)_for_me_to (?:leave|hold)s?_(?:me_cold|no_appeal)
    (?:ruins?|beats?)_[^,.]{1,40}_for_me triggers?_my
""")
VERDICT = any_of(r"""
    not_(?:really_)?(?:for_me|my_(?:thing|cup_of_tea|style)|something_i|an_option_for_me)
    my_(?:\w+_)?(?:favou?rite|priority|preference|concern) an?_(?:must|deal-?breaker|no-go)
    out_of_the_question the_only_(?:\w+_){1,3}i
    (?:more_|most_)?(?:important|essential|crucial|non-negotiable|off-limits)_(?:to|for)_me
    an?_(?:\w+_)?(?:deal-?breaker|no-go|no|must|must-have|priority|turn-?off)_for_me
""")
"""What a thing is to the speaker."""

JUDGEMENT = any_of("""
    waste overrated overpriced pointless useless worthless unethical immoral cruel boring tedious
    impractical unnecessary ineffective harmful unhealthy unsafe unreliable pretentious superior
    inferior essential scam rip-?off (?:the_)?(?:best|only)_way
""")
"""What people call a whole class of things, for or against."""

ADVICE = any_of("tips suggestions recommendations options details instructions steps directions")
IN_A_FIX = any_of("""
    log sign connect access install run load compile reach locate decide talk sound reproduce fix
    solve download upload print explain describe express stress emphasi[sz]e begin go miss
""")
"""Someone who can't do one of these is telling of a moment, and not of themselves."""

FOR_GOOD = any_of("""
    from_now_on from_here_on going_forward in_(?:the_)?future henceforth every_time each_time
    whenever by_default at_all_times next_time
""")
REPLIES = any_of("answers replies responses messages explanations summaries")
COMMAND = any_of("""
    use reply answer respond write speak talk give show tell send make keep add include put format
    translate summari[sz]e explain list check ask convert be skip drop remove start end sign cite
    call address refer mention suggest recommend remind confirm run avoid shorten rewrite find get
    book order play read draft sort round assume say share post delete schedule apologi[sz]e ping
""")

# Other languages have only their commonest ways of stating a taste or a home.
LIKING_ELSEWHERE = any_of("""
    (?:yo_)?prefiero (?:no_)?me_gustan? no_(?:como|bebo)
    odio soy_(?:alérgic|vegan|vegetarian)[oa] (?:eu_)?prefiro
    (?:eu_)?(?:não_)?gosto_de (?:eu_)?odeio (?:eu_)?sou_(?:alérgic|vegan|vegetarian)[oa]
    je_préfère je_déteste j'adore je_n'aime_pas j'aime je_suis_(?:allergique|végétarien(?:ne)?)
    je_ne_(?:mange|bois)_pas (?:eu_)?não_(?:como|bebo) ich_(?:esse|trinke)_kein(?:en?)?
    ich_(?:bevorzuge|mag|hasse|liebe|bin_(?:allergisch|vegan|vegetarier(?:in)?))
    preferisco (?:non_)?mi_piac(?:e|ciono) sono_allergic[oa] я_(?:не_)?(?:люблю|предпочитаю|ем)
    у_меня_аллергия
""") + (
    r"(?! (?:eso|esto|ça|das|es|dich|isso|это|тебя)\b)"
    r"|我(?:很|最|不|比较|不太)?(?:喜欢|喜歡|讨厌|討厭|不吃)(?![你这這那它])"
    r"|我对.{1,12}过敏|私は.{1,30}(?:好き|嫌い|苦手|アレルギー)"
)
HOME_ELSEWHERE = "我住在|我搬到|" + any_of("""
    vivo_(?:en|em|a) (?:eu_)?moro_(?:em|no|na) me_mudé_a j'habite je_vis_à ich_(?:wohne|lebe)_in
    abito_a я_живу_в
""")
REMEMBER = (
    "[请請]?(?:帮我|幫我)?[记記]住|覚えて(?:おいて)?(?:ください)?(?=[:：、, ])|"
    + any_of("""
    remember keep_in_mind bear_in_mind don'?t_forget do_not_forget make_a_note note(?=_that)
    for_future_reference recuerd[ae] acuérdate(?:_de)? no_olvides lembr[ea](?:-se|-te)?(?:_de)?
    não_(?:se_)?esqueça (?:souviens|rappelle)-toi retiens n'oublie_pas merke?_dir denk_daran
    vergiss_nicht ricorda(?:ti)? onthoud? (?:za)?pamiętaj запомни(?:те)? помни не_забудь запам'ятай
    unutma hatırla ingat(?:lah)? kom_ihåg hãy_nhớ تذكر تذكّر 기억해(?:_?줘)?
""")
    + "|याद रख(?:ना|ो|ें)"
)
