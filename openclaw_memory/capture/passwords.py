"""Secrets that only their name gives away: `API_KEY=…`, and "my password is …"."""

import re

REDACTED = "[redacted]"

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|kennwort|wachtwoord|mot de passe|contraseña|senha|"
    r"palavra-passe|hasło|lösenord|şifre\w{0,3}|parolam?|kata sandi|mật khẩu|пароль|"
    r"كلمة (?:المرور|السر|مروري)|סיסמה|पासवर्ड|密码|密碼|パスワード|暗証番号|비밀번호|비번|"
    r"salasana(?:ni)?(?: on)?|heslo(?: je)?|passord(?:et)?(?: mitt)?(?: er)?|รหัสผ่าน(?:คือ)?|"
    r"κωδικ[οό][ςσ](?: πρ[οό]σβαση[ςσ](?: μου)?| μου)(?: ε[ιί]ναι)?"
)
# These name a password only sometimes, so the value must also look like one.
_MAYBE_PASSWORD = r"pwd?|pass(?<!boarding pass)(?=:)|mdp|clave"
_PHRASE = r"(?:seed|recovery) phrase"
_KEY = r"(?:api|access|secret|private|account|license)[ _-]?key|secret|token"
_PIN = r"pin(?:[ -]?(?:code|number))?|cvv|cvc"

# Substrings of the names above, tried first because most messages have none of them.
_HINT_WORDS = """
    pass key token secret pin cv pw phrase nwort woord senha parola sandi salasana heslo mdp clave
    seña hasło lösen şifre khẩu пароль كلمة סיסמה पासवर्ड 密 パスワ 暗証 비밀번 비번 รหัสผ่าน κωδικ
"""
_HINTS = _HINT_WORDS.split()
_ASCII_HINTS = [hint for hint in _HINTS if hint.isascii()]

_QUOTED = r""""[^"\n]{1,200}+"|'[^'\n]{1,200}+'|`[^`\n]{1,200}+`|[“„«「][^\n“”»」]{1,200}+[“”»」]"""
# Scripts that are written without spaces end a value as a space does.
_BARE = r"(?:(?!&\w{1,40}=|;\w{1,40}=)[^\s\u2e80-\ud7af\uff00-\uffef])++"

_NAME = re.compile(
    rf"{_PASSWORD}|{_MAYBE_PASSWORD}|{_PHRASE}|{_KEY}"
    r"|pin(?![a-bd-mo-z])|cv[vc]|_pass|_key|key(?:[=:]| is)"
)
"""Finds in lower-case text where the patterns below, which are much slower, might match."""
_ASSIGNMENT = re.compile(
    r"(?:(?P<password>(?i:pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd)|(?<=;)pwd))"
    rf"|(?P<variable>_KEY|TOKEN|SECRET)|(?i:{_KEY}|(?<=[?&])key))"
    rf"""(?:["']?[ \t]{{0,8}}=(?!=)|["'][ \t]?:)[ \t]{{0,8}}(?P<value>{_QUOTED}|{_BARE})"""
)
_STATEMENT = re.compile(
    # A name begins a word, or ends one such as "dbPassword" or "Routerpasswort".
    r"(?:(?<![a-z\d])|(?-i:(?<=[a-z])(?=[A-Z][a-z]))|(?=passwort|kennwort|wachtwoord|lösenord))"
    rf"(?:(?P<password>{_PASSWORD})|(?P<maybe>{_MAYBE_PASSWORD})|(?P<phrase>{_PHRASE})"
    rf"|(?P<pin>{_PIN})|{_KEY}|(?P<key>key))(?![a-z])"
    # "… for the office wifi"
    r"(?:(?: (?:for|of|to|on|at|de|del|do|da|du|di|para|pour|per|für|vom|voor|от|для|к)"
    r"(?: [\w.@'’-]{1,40}+){1,4}?| mijn| saya| của tôi| שלי| الخاصة بي)??"
    r"(?P<verb>\*{0,2} ?[:：=—–]\*{0,2}|['’]s(?= )| ?(?:是|为|為|は|는|은)[:：、]?"
    r"|\*{0,2}[ \xa0]{1,3}"
    r"(?:is|was|ist|lautet|es|era|é|è|est|c['’]est|är|jest|adalah|là|это|هي|היא)(?=[\s:]):?)"
    r"(?: (?:now|still|actually|just|jetzt|ahora|agora|maintenant|теперь)(?= ))?"
    r"| (?:to|-)(?= ))?"
    rf"(?:[ \t\xa0]{{0,8}}|(?:(?<=:)|(?<= is))\n)(?P<value>{_QUOTED}|{_BARE})"
    r"(?=(?P<rest>(?: [^\W\d_]{1,20}\b){0,23}))",
    re.IGNORECASE,
)
_VALUE_FIRST = re.compile(
    r"(?<!\S)(?P<value>\S{6,100}+)(?= (?:is|as) (?:my|the|our|your) (?:\w{1,20} )?password"
    r"(?:[.,;!\n]| (?:for|now|and)\b|\Z))",
    re.IGNORECASE,
)
_ELEMENT = re.compile(r"<(?:password|secret|token|api_?key)>(?P<value>[^\n<]{1,200}+)(?=</)", re.I)
_STAND_IN = re.compile(
    r"\$\{?[A-Z_]+\}?\Z|\$[({]|\{\{|[<{%][\w .-]+[>}%]?\Z|\[[A-Za-z ]+\]?\Z|</"  # A placeholder.
    r"|[A-Za-z_][\w.]*\((?:[\"']|[A-Za-z_][\w.]*+[(=,]|[a-z_.]+\Z|\Z)|[A-Za-z_.]+\[[\"']"  # A call.
    r"|(?:process\.env|os|self|settings|config|args)\.[A-Za-z_.]+\Z|[a-z_]+_password\Z"
    r"|https?://|~?/\w+/|(?i:true|false|null|none|str|string)\Z|[*x.…•\"']+\Z"
)
_RANDOM_KEY = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(?:\D*\d){2})[\w-]{24,200}")
"""It has both cases, which a hash or a UUID does not."""
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_INFLECTED = re.compile(r"...(?:ed|ing|ly|ble|ad[ao]|id[ao]|ée?)\Z")

# What follows "my password is" when the sentence describes the password instead of giving it.
_GRAMMAR_WORDS = """
    a about after all almost already also always an and any as at because been before being but by
    far for from here his her how i if in inside is it its just kind less like long more much my
    never no not nothing now of on once one only or our over please pretty quite rather really so
    some something still such than that the their then there this to too under up very way we what
    when where which who with you your
    aber auf das dein der die ein eine im immer ist leider mein nicht noch schon sehr und viel zu
    bastante como con de demasiado el en es la lo mi muy para por que un una y
    bem demais e em meu minha muito não o os um uma
    assez bien ce dans et le les mon pas plus sur très trop une
    che il molto non troppo een erg het niet te inte för sangat terlalu tidak không quá rất
"""
_DESCRIPTION_WORDS = """
    bad blank broken case-sensitive complex correct different due easy empty fine forgotten good
    gone hard hidden important incorrect insecure invalid kept known lost mandatory necessary new
    obvious ok okay old optional private random ready reset right safe same secret secure sent set
    short shown simple stolen strong stupid temporary terrible unique unknown valid weak written
    wrong yes
    abgelaufen alt falsch geheim korrekt kurz lang neu richtig schwach sicher stark ungültig weg
    correcta corta débil fuerte fácil incorrecta larga nueva secreta segura
    correta curta forte fraca incorreta longa nova
    bon court faible faux fort invalide mauvais
    corretta debole errata sbagliata scaduta sicura
    fout sterk verlopen zwak fel svagt salah lemah sai yếu
"""
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_DESCRIPTIONS = frozenset(_DESCRIPTION_WORDS.split())


def redact_named_secrets(text: str, lowered: str) -> str:
    """`text` without the values of named secrets. `lowered` is only used to rule them out."""
    for hint in _ASCII_HINTS if text.isascii() else _HINTS:
        if hint in lowered:
            break
    else:
        return text
    if not _NAME.search(lowered):
        return text
    if "=" in text or '":' in text or "':" in text or " :" in text:
        text = _ASSIGNMENT.sub(_hide_assigned, text)
    if "</" in text:
        text = _ELEMENT.sub(_hide_value, text)
    if " password" in lowered:
        text = _VALUE_FIRST.sub(lambda m: _hide_value(m) if _is_mixed(m[0]) else m[0], text)
    return _hide_stated(text)


def _hide_assigned(match: re.Match[str]) -> str:
    start, end = _value_span(match)
    value = match.string[start:end]
    shortest = 1 if match["password"] else 6 if match["variable"] else 8
    is_code = not (match["password"] or match["variable"]) and re.fullmatch(r"[a-z_.]+", value)
    return match[0] if len(value) < shortest or is_code else _hide_value(match)


def _hide_value(match: re.Match[str]) -> str:
    start, end = _value_span(match)
    if _is_stand_in(match.string[start:end]):
        return match[0]
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _hide_stated(text: str) -> str:
    parts, kept, position = [], 0, 0
    lowered = text.replace("İ", "i").lower()  # The one letter that would change the offsets.
    while name := _NAME.search(lowered, position):
        if not (match := _STATEMENT.match(text, name.start())):
            position = name.start() + 1
            continue
        start, end = _value_span(match)
        position = match.end()
        if length := _secret_length(match, text[start:end]):
            parts += [text[kept:start], REDACTED]
            kept = start + length
            position = max(position, kept)
        elif end - start < 40:
            # What was taken for a value may be the next name: "secret password: …".
            position = match.start("value")
    return "".join([*parts, text[kept:]])


def _secret_length(match: re.Match[str], value: str) -> int:
    """How many characters are secret, counted from the start of `value`. It may be none."""
    if _is_stand_in(value):
        return 0
    if match["pin"]:
        shortest = 3 if match["pin"][0] in "cC" else 4
        return len(value) if value.isdigit() and shortest <= len(value) <= 8 else 0
    if match["maybe"]:
        return len(value) if match["verb"] and _is_mixed(value) else 0
    if match["key"]:
        return len(value) if match["verb"] and _RANDOM_KEY.fullmatch(value) else 0
    has_digit = any(character.isdigit() for character in value)
    if not (match["password"] or match["phrase"]):
        return len(value) if has_digit and len(value) >= 12 and " " not in value else 0
    quoted = match.string[match.start("value")] != value[0]
    if not match["verb"]:
        spaced = match.string[match.start("value") - 1] == " " or not match[0].isascii()
        return len(value) if spaced and len(value) >= 6 and has_digit else 0
    if quoted or has_digit:
        return len(value) if quoted or len(value) >= 4 else 0
    if not re.search("[A-Za-z]", value):
        return 0
    if not _PLAIN_WORD.fullmatch(value):
        return len(value)
    if "*" in match["verb"] and match["rest"]:
        return 0  # A heading in a list: "**Master password**: Choose a long one".
    return _words_length(value, match["rest"] if value == match["value"] else "")


def _words_length(word: str, rest: str) -> int:
    """Tells "swordfish" and "correct horse battery staple" from "too weak" and "stored safely"."""
    first, following = word.lower(), rest.lower().split()
    if first in _GRAMMAR or len(first) < 4:
        return 0
    if len(following) >= 11 or (len(following) >= 3 and _GRAMMAR.isdisjoint(following)):
        is_phrase = sum(other in _GRAMMAR for other in following) <= 1
        if is_phrase:
            return len(word + rest)
    return 0 if first in _DESCRIPTIONS or _INFLECTED.search(first) else len(word)


def _value_span(match: re.Match[str]) -> tuple[int, int]:
    """Where the value is, without its quotes or the punctuation of the sentence around it."""
    value, (start, end) = match["value"], match.span("value")
    if len(value) > 2 and value[0] in "\"'`“„«「" and value[-1] in "\"'`“”»」":
        return start + 1, end - 1
    return start, start + len(value.rstrip(".,;:?)}\"'`") or value)


def _is_mixed(value: str) -> bool:
    return len(value) >= 6 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_stand_in(value: str) -> bool:
    """Whether this only says where the secret is: `$TOKEN`, `<your key>`, `getenv("KEY")`."""
    return REDACTED in value or bool(_STAND_IN.match(value))
