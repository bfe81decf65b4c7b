"""Function words by language, and English's irregular forms. All are written folded."""

from collections.abc import Iterable


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The keys are the names of Snowball stemmers.
FUNCTION_WORDS = {
    "english": word_set("""
        a about above after again against all also am an and another any anything are arent as at
        be because been before being below between both but by can cannot cant could couldnt did
        didnt do does doesnt doing done dont down during each either else even ever few for from
        further had hadnt has hasnt have havent having he her here hers herself him himself his how
        i if im in into is isnt it its itself ive just me might mine more most much must my myself
        no nor not of off on once only onto or other our ours ourselves out over own quite really
        same shall she should shouldnt so some something such than that thats the their theirs them
        themselves then there these they this those though through to too u under until up upon ur
        us very was wasnt we were werent what whats when where whether which while who whom whose
        why will with within wont would wouldnt yet you your youre yours yourself yourselves
    """),
    "spanish": word_set("""
        a al algo como con cual cuales cuando cuanto cuantos de del desde donde el ella ellas ellos
        en entre era es esa ese eso esta estaba estan estas este esto estos estoy fue ha han hasta
        hay he la las le les lo los mas me mi mis muy no nos nosotros nuestra nuestro o para pero
        por porque que quien se si sin sobre somos son soy su sus tambien te tengo tiene tu tus un
        una unas unos y ya yo
    """),
    "portuguese": word_set("""
        a ao aos as ate com como da das de dela dele do dos e ela elas ele eles em era essa esse
        esta este estou eu foi isso isto ja mais mas me meu meus minha minhas muito na nao nas no
        nos nossa nosso o onde os ou para pela pelo por porque quais qual quando quanto que quem
        sao se sem seu sobre sou sua tambem tem tenho um uma voce
    """),
    "french": word_set("""
        a ai as au aux avec avez avons c car ce ces cet cette chez combien comment d dans de des du
        elle elles en est et etait il ils j je l la le les leur lui m ma mais me mes moi mon n ne
        nos notre nous on ont ou par pas pour pourquoi qu quand que quel quelle quelles quels qui
        quoi s sa se ses son sont suis sur t ta te tes toi ton tres tu un une vos votre vous y
    """),
    "italian": word_set("""
        a abbiamo ad ai al alla anche che chi ci come con cosa da dal dei del dell della delle di
        dove e era gli ha hai hanno ho i il in io la le lei lo loro lui ma mi mia mie miei mio
        molto nel nell nella noi non per perche piu qual quale quando quanto quello questa questo
        se si sono su sua sul suo ti tu tua tuo un una uno
    """),
    "german": word_set("""
        aber als am an auch auf aus bei bin bis bist das dass dein deine dem den der des dich die
        diese dieser dir doch du ein eine einem einen einer er es fur habe haben hast hat hatte ich
        ihr ihre im in ins ist kann man mein meine meinem meinen meiner meines mich mir mit nach
        nicht noch nur oder schon sehr sein seine sich sie sind uber um und uns unser unsere vom
        von vor wann war waren warum was welche welchem welchen welcher welches wenn wer werden wie
        wir wird wo wurde zu zum zur
    """),
    "dutch": word_set("""
        aan als ben bij dan dat de deze die dit door een en er haar had heb hebben heeft het hij
        hoe ik in is je jij maar me met mij mijn naar niet nog of om ons onze ook op over te uit
        van voor waar waarom wanneer was wat we welke wie wij ze zij zijn
    """),
    "swedish": word_set("""
        ar att av de den det din du en ett for fran han har hon hur i inte jag med men mig min mina
        mitt nar och om pa sig som till vad var varfor vem vi vilken vilket
    """),
    "danish": word_set("""
        af at av de den det din du en er et for fra han har hun hva hvad hvem hvilken hvor hvordan
        hvorfor i ikke jeg med meg men mig min mine mit nar og om pa som til var vi
    """),
    "polish": word_set("""
        a ale byl byla co czy dla do gdzie i ja jak jaka jaki jakie jest jestem juz kiedy kto ktory
        mam mi mnie moj moja moje mojego na nie o od po przez sie ten to w z za ze
    """),
    "finnish": word_set("""
        ei etta han ja kuka kun mika milloin mina minulla minun missa mita miten mutta olen oli on
        ovat se sina tama
    """),
    "turkish": word_set("""
        ama bana ben benim bir bu cok da de hangi icin ile kim mi mu nasil ne neden nedir nerede
        sen ve
    """),
    "russian": word_set("""
        а без бы был была были было в вам вас во вот все вы где да для до его ее если есть еще же
        за зачем и из или им их к как какая какие какое какой когда кто куда ли меня мне мной мое
        моего моей моем мои моих мой мою моя мы на нам нас наш наша не нет но ну о об он она они
        оно от очень по почему при про с сколько со так там те тебе тебя то тоже ты у уже чем что
        чтобы эта эти это этот я
    """),
}  # fmt: skip

# Function words of one language that mean something in another. They are indexed, and are left
# out of a query only when it is in the first language.
AMBIGUOUS = word_set("""
    ad ai al ama ate av bana ben bin bis c car chi ci come comment con dan den die din dir door
    dos du er era ett fran haar han hat hay hon hun jak kim kun lei les man mas meg men met mig
    min mina mir mit mitt moi mon mutta nas om pa par pas per pour sem sen sin sina som son ten till
    ton van var vi war wo
""")

STOP_WORDS = FUNCTION_WORDS["english"].union(
    *(words - AMBIGUOUS for words in FUNCTION_WORDS.values())
)

# Particles and pronouns of Chinese. Alone they say nothing; in a pair they may be half a word.
HAN_FUNCTION_CHARACTERS = frozenset(
    "的了是在我你他她它们們吗嗎呢吧啊和有这這那什么麼哪个個不也就都要很把被私何"
)
KANA_GRAMMAR = word_set("""
    です ます まし した でし すか たか ませ せん ない てい いま いる して しま から まで ので
    のは には では とは これ それ あれ この その どこ こで こに はど いつ なん だっ った って
    あり りま ある する こと 私は 私の は何 何で
""")

# Forms that are mostly other words (left, saw, rose, lay) are not listed.
_IRREGULAR = """
    become:became begin:began,begun bite:bitten blow:blew,blown break:broke,broken bring:brought
    build:built burn:burnt buy:bought catch:caught child:children choose:chose,chosen come:came
    deal:dealt dig:dug draw:drew,drawn dream:dreamt drink:drank,drunk drive:drove,driven
    eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown
    foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept
    knife:knives know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men
    mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran say:said see:seen,saw
    seek:sought sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept
    speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum take:took,taken
    teach:taught tell:told think:thought throw:threw,thrown tooth:teeth understand:understood
    wake:woke,woken wear:wore,worn wife:wives win:won woman:women write:wrote,written
    color:colour,colours favorite:favourite,favourites,fave,fav center:centre theater:theatre
    neighbor:neighbour,neighbours flavor:flavour,flavours gray:grey program:programme
"""

BASE_FORMS = {
    form: base
    for base, _, forms in (entry.partition(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}


def likely_languages(words: Iterable[str]) -> list[str]:
    """The languages whose function words are commonest here: all of them, if there are none."""
    present = set(words)
    votes = {name: len(present & known) for name, known in FUNCTION_WORDS.items()}
    most = max(votes.values())
    return [name for name, count in votes.items() if count == most]
