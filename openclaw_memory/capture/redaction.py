"""Replaces secrets with a placeholder before text reaches a disk, a log or a model.

Secrets are known by their format or by the words before them, never by looking random: commit
hashes, UUIDs and order numbers look random too, and people want those remembered.
"""

import re
import string
from collections.abc import Sequence

from openclaw_memory.capture.passwords import REDACTED, redact_named_secrets

_MAX_PASSES = 4
"""A placeholder can give the text beside it a word boundary. The bound keeps the work linear."""

_KEY_FORMATS = (
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",  # Anthropic, OpenAI, OpenRouter
    r"sk-(?=[\w-]{0,40}[A-Z\d])(?:[a-z]{2,8}-)?[A-Za-z\d]{16}[\w-]*",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{16,}",  # Stripe
    r"(?:gh[pousr]|github_pat)_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w.-]{19,}\w",  # GitLab
    r"(?:AKIA|ASIA)[A-Z\d]{16}\b",  # AWS
    r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}",  # Google
    r"(?:xox[abeoprs]|xapp)-\d[A-Za-z\d-]{9,}",  # Slack
    r"(?:bot)?\d{6,12}:A[A-H][\w-]{30,}|\d{8,10}:[\w-]{35}(?![\w-])",  # Telegram
    r"[MNO][\w-]{22,27}\.[\w-]{6,7}\.[\w-]{27,}",  # Discord
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # JSON Web Token
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",  # SendGrid
    r"(?:hf|gsk|npm|r8|ntn|lin_api|dop_v1|shpat|sbp|sb_secret|sk)_[A-Za-z\d]{30}[\w-]*",
    r"(?:(?:xai|pplx|nvapi|tvly|csk|PMAK|tskey-[a-z]{3,8})-|(?:glsa|figd|pcsk|lsv2|sntry[su])_"
    r"|hv[sb]\.|dp\.(?:pt|st)\.|ATATT3)(?=[\w-]{0,40}[A-Z\d])[\w=-]{28,}",
    r"(?:dckr_pat_|sq0(?:atp|csp)-)[\w-]{22,}",  # Docker, Square
    r"(?:SK|dapi)[a-f\d]{32}\b",  # Twilio, Databricks
    r"key-[a-f\d]{32}\b|[a-f\d]{32}-[a-f\d]{8}-[a-f\d]{8}(?![\w-])",  # Mailgun
    r"re_[A-Za-z\d]{8}_(?=[a-z]{0,23}[A-Z\d])[A-Za-z\d]{24}\b",  # Resend
    r"pypi-AgE[\w-]{30,}|AGE-SECRET-KEY-1[A-Z\d]{50,}",
)
_KEY = re.compile(rf"(?<![\w-])-{{0,2}}_?(?P<secret>{'|'.join(_KEY_FORMATS)})", re.ASCII)

_PEM_LABEL = r"[A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(
    rf"(?P<secret>-----BEGIN {_PEM_LABEL}(?:"
    rf"(?:[^-]++|(?!-----)-)*+-----END {_PEM_LABEL}"
    # A paste that was cut off has no last line.
    r"|(?:(?:\s|\\n){0,8}+[A-Za-z\d+/=]{16,}+)++))"
    r"|Private-Lines: \d+\n(?P<putty>[A-Za-z\d+/=]++(?:\n[A-Za-z\d+/=]++(?!-))*+)"
)
_URL = re.compile(
    r"://[^\s:/?#\[]{0,200}+:(?!\d{1,5}[/?#,)])(?P<secret>[^\s/]{1,500})@(?=[\w\[])"
    r"|(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)"
    r"/(?P<path>[\w/-]{20,})"
    r"|[?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=(?P<signature>[\w%+/=~-]{20,})"
)
_HEADER = re.compile(
    r"""authorization["']?\s?[:=]\s?["']?(?:basic|bearer|bot|token) (?P<secret>[\w.~+/=:-]{8,})"""
    r"|\bbearer (?=[\w.~+/-]{0,80}\d)(?P<bare>[\w.~+/-]{15,}[\w=]=?)"
    r"""|\bcookie: (?P<cookie>[\w.-]{1,80}+=[^\n"']{16,})""",
    re.ASCII | re.IGNORECASE,
)
_COMMAND = re.compile(
    r"""\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[^\s:]{1,200}+:(?P<curl>[^\s"'$][^\s"']*+)"""
    r"""|\bmysql\w{0,5} [^\n]{0,200}?(?<= )-p["']?(?P<mysql>[^\s"'$][^\s"']*+)"""
)

_CARD = re.compile(
    r"(?<![\w+#/-])(?<!\d[.,])(?:\d{13,19}"
    r"|\d{4}([ .\xa0-])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{3,4}))(?![\w]|-\w|[.,]\d{5})",
    re.ASCII,
)
_ISSUER = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}"  # Mastercard, Mir
    r"|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}"  # American Express, Diners Club
    r"|(?:35[2-8]\d|6011|6[245]\d\d)\d{12}(?:\d{3})?"  # JCB, Discover, UnionPay
)
# One number in ten passes the Luhn check by chance, so a label has the last word.
_OTHER_NUMBER = re.compile(
    r"(?:\b(?:order|invoice|tracking|ticket|booking|reference|ref|serial|imei|id|pedido|commande"
    r"|bestellung|bestellnummer|ordine|заказа?)\b|订单号?|注文番号|주문번호)"
    r"(?:[\s:#.=\"'是は：]|\b(?:number|no|nr|id|code|is|was)\b){0,8}\Z",
    re.IGNORECASE,
)
_PARTIAL_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){0,3} \Z")


def _mask(members: str) -> bytes:
    return bytes(ord("x") if chr(byte) in members else ord(".") for byte in range(256))


# Translating bytes finds "a long token" or "many digits" some twenty times faster than a regex.
_TOKEN_MASK = _mask(string.ascii_letters + string.digits + "_-")
_DIGIT_MASK = _mask(string.digits)
_LONG_TOKEN, _MANY_DIGITS = b"x" * 15, b"x" * 13


def redact(text: str, extra: Sequence[re.Pattern[str]] = ()) -> str:
    """`text` with each secret, and each match of the `extra` patterns, replaced by `[redacted]`."""
    for _ in range(_MAX_PASSES):
        before = text
        for pattern in extra:
            text = REDACTED.join(pattern.sub(_hide_match, part) for part in text.split(REDACTED))
        text = _redact_known(text)
        if text == before:
            break
    return text


def _redact_known(text: str) -> str:
    raw, lowered = text.encode("ascii", "replace"), text.lower()
    if "-----" in text or "Private-Lines" in text:
        text = _PRIVATE_KEY.sub(_hide_group, text)
    if "/" in text:
        text = _URL.sub(_hide_group, text)
    if "bearer " in lowered or "authorization" in lowered or "cookie: " in lowered:
        text = _HEADER.sub(_hide_group, text)
    if "curl " in text or "mysql" in text:
        text = _COMMAND.sub(_hide_group, text)
    if _LONG_TOKEN in raw.translate(_TOKEN_MASK):
        text = _KEY.sub(_hide_group, text)
    if _MANY_DIGITS in raw.translate(_DIGIT_MASK, b" -.?"):  # "?" was a no-break space.
        text = _CARD.sub(_hide_card, text)
    return redact_named_secrets(text, lowered)


def _hide_match(match: re.Match[str]) -> str:
    return REDACTED if match[0] else ""


def _hide_group(match: re.Match[str]) -> str:
    """Hides the one named group that took part, and keeps the context around it."""
    start, end = match.span(match.lastgroup or 0)
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]


def _hide_card(match: re.Match[str]) -> str:
    digits = "".join(filter(str.isdigit, match[0]))
    if not (_ISSUER.fullmatch(digits) and _passes_luhn(digits)):
        return match[0]
    before = match.string[max(match.start() - 40, 0) : match.start()]
    return match[0] if _OTHER_NUMBER.search(before) or _PARTIAL_IBAN.search(before) else REDACTED


def _passes_luhn(digits: str) -> bool:
    values = [int(digit) for digit in reversed(digits)]
    return (sum(values[::2]) + sum(sum(divmod(2 * value, 10)) for value in values[1::2])) % 10 == 0
