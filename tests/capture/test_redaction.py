import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openclaw_memory.capture.redaction import redact


def filler(length):
    """Keys are assembled here so that no scanner finds one in the repository."""
    return ("Zq7x" * length)[:length]


PEM = "PRIVATE " + "KEY-----"
KEYS = {
    "openai": "sk-" + filler(48),
    "openai project": "sk-" + "proj-" + filler(20) + "_-" + filler(40),
    "anthropic": "sk-" + "ant-api03-" + filler(90),
    "stripe": "sk_" + "live_" + filler(24),
    "github": "ghp" + "_" + filler(36),
    "github fine-grained": "github" + "_pat_" + filler(22) + "_" + filler(59),
    "gitlab": "glpat" + "-" + filler(20),
    "aws": "AKIA" + filler(16).upper(),
    "google": "AIza" + filler(35),
    "hugging face": "hf" + "_" + filler(34),
    "slack": "xoxb" + "-1234567890-1234567890123-" + filler(24),
    "slack app": "xapp" + "-1-A012345678-1234567890123-" + filler(64),
    "telegram": "1234567890" + ":AA" + filler(33),
    "discord": "M" + filler(25) + "." + filler(6) + "." + filler(38),
    "vault": "hvs" + "." + filler(90),
    "atlassian": "ATATT" + "3" + filler(180) + "=1A2B3C4D",
    "docker": "dckr" + "_pat_" + filler(27),
    "twilio": "SK" + "0a1b" * 8,
    "mailgun": "0a1b" * 8 + "-2c3d4e5f" * 2,
    "mailgun, older": "key" + "-" + "0a1b" * 8,
    "resend": "re" + "_" + filler(8) + "_" + filler(24),
    "jwt": "eyJ" + filler(20) + ".eyJ" + filler(30) + "." + filler(43),
    "private key": f"-----BEGIN RSA {PEM}\n{filler(64)}\n{filler(6)}==\n-----END RSA {PEM}",
    "encrypted key": f"-----BEGIN {PEM}\nProc-Type: 4,ENCRYPTED\n\n{filler(64)}\n-----END {PEM}",
    "cut-off key": f"-----BEGIN OPENSSH {PEM}\n{filler(70)}\n{filler(70)}",
    "visa": "4111" + " 1111" * 3,
    "visa unspaced": "4242" * 4,
    "visa from a web page": "4111" + "\xa01111" * 3,
    "visa with dots": "4111" + ".1111" * 3,
    "mastercard": "5555-5555-" + "5555-4444",
    "amex": "3782 822463" + " 10005",
}


@pytest.mark.parametrize("secret", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("sentence", ["{}", "Use {} from now on.", '["{}"]', "用{}吧"])
def test_known_formats(secret, sentence):
    assert redact(sentence.format(secret)) == sentence.format("[redacted]")


NAMED = [
    ("postgresql://app:{}@db.example.org/app", "p@ss:w0rd"),
    ("redis://:{}@localhost:6379", "swordfish"),
    ("https://api.telegram.org/{}/getMe", "bot" + KEYS["telegram"]),
    ("https://hooks.slack.com/services/{}", "T0000/B0000/" + filler(24)),
    ("https://example.org/v1?api_key={}&page=2", filler(20)),
    ("curl -H 'Authorization: Bearer {}' localhost", filler(30)),
    ("Authorization: Basic {}", filler(18) + "=="),
    ("export DB_PASSWORD={}", "swordfish"),
    ("AWS_SECRET_ACCESS_KEY={}\nREGION=eu", filler(20) + "/+" + filler(18)),
    ("MAPS_KEY = '{}'", filler(12)),
    ('{{"password": "{}", "user": "ana"}}', "two words"),
    ('{{"accessToken":"{}"}}', filler(16)),
    ("Server=db;Pwd={};Database=app", "s3cret"),
    ("api_key: {}", filler(32)),
    ("my API key is {}.", filler(32)),
    ("mysql --password {} app", "hunter22"),
    ("my password is {}", "hunter2"),
    ("My password is {}, don't tell Ben", "swordfish"),
    ("my password is {} and my name is Ana", "Tr0ub4dor&3"),
    ("my password is {}", "correct horse battery staple"),
    ('my password is "{}"', "too weak"),
    ("my password's {}", "hunter2"),
    ("the password for the office wifi is now {}.", "Blue-Heron-42"),
    ("I changed my password to {}", "hunter22"),
    ("the secret password: {}", "swordfish"),
    ("**Password:** {}", "hunter2"),
    ("Password:\n{}", "hunter2"),
    ("dbPassword: {}", "hunter22"),
    ("accessToken: {}", filler(32)),
    ("my Mistral key is {}", filler(32)),
    ("wifi pw: {}", "Blue-Heron-42"),
    ("user: ana pass: {}", "hunter22"),
    ("{} is my password", "hunter22"),
    ("use {} as the wifi password.", "hunter22"),
    ("my  password\xa0is\xa0{}", "hunter22"),
    ("my password is\n{}", "hunter22"),
    ("my **password** is `{}`", "hunter22"),
    ("<password>{}</password>", "swordfish"),
    ("curl -s -u admin:{} localhost", "swordfish"),
    ("mysql -u root -p{} app", "swordfish"),
    ("https://example.org/a.pdf?sv=1&sig={}&x=1", filler(43)),
    ("Cookie: {}", "session=" + filler(32)),
    ("Private-Lines: 2\n{}\nPrivate-MAC: 0a", filler(64) + "\n" + filler(8)),
    ("Das Routerpasswort ist {}", "Sonnenblume"),
    ("mi clave es {}", "girasol7"),
    ("salasanani on {}", "aurinko7"),
    ("ο κωδικός μου είναι {}", "ilios2024"),
    ("Κωδικός πρόσβασης: {}", "ilios2024"),
    ("รหัสผ่านคือ {}", "tawan777"),
    ("my PIN is {}", "4821"),
    ("my seed phrase is {}", "ripple lamp oak river tent mango salt wheel ivory drum fox cloud"),
    ("mein Passwort ist {}", "Sonnenblume"),
    ("mi contraseña es {}", "girasol7"),
    ("a minha senha é {}", "girassol7"),
    ("mon mot de passe est {}", "tournesol"),
    ("la mia password è {}", "girasole7"),
    ("mijn wachtwoord is {}", "zonnebloem"),
    ("moje hasło to {}", "slonce77"),
    ("şifrem {}", "gunes123"),
    ("мой пароль — {}", "солнце77"),
    ("пароль от почты: {}", "qwerty"),
    ("كلمة المرور هي {}", "shams77"),
    ("मेरा पासवर्ड {} है", "suraj123"),
    ("我的密码是{}，别告诉别人", "abc123"),
    ("パスワードは{}です", "himawari"),
    ("비밀번호는 {}입니다", "haneul77"),
]


@pytest.mark.parametrize(("sentence", "secret"), NAMED)
def test_named_secrets(sentence, secret):
    assert redact(sentence.format(secret)) == sentence.format("[redacted]")


HARMLESS = [
    "my locker is 58",
    "fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "request 41111111-1111-1111-8111-411111111111 failed",
    "order 112-4839201-5738291 has shipped",
    "my order number is " + "4242" * 4,
    "parcel 4111111111111112",
    "call +49 151 2345 6789 or +4915123456789",
    "channel 1437446701186023424 at 1798172046000",
    "IBAN DE89 3704 0044 0532 0130 00",
    "pi is 3.4242424242424242",
    "my password is too weak",
    "my password is weak.",
    "My password is stored in Bitwarden",
    "the password is expiring next week",
    "my password is 12 characters long",
    "I forgot my password again",
    "the password manager is Bitwarden",
    "password reset is broken",
    "mein Passwort ist zu schwach",
    "mi contraseña es muy débil",
    "мой пароль — слишком простой",
    "ο κωδικός μου είναι πολύ απλός",
    "ο ταχυδρομικός κωδικός μου είναι 10431",
    "κωδικός: AB12345",
    "我的密码太弱了",
    "my passport is X1234567",
    "the secret is patience",
    "the key is under the mat",
    "pin 13 drives the LED",
    "max_tokens=4096 sort_key=name PWD=/home/ana",
    'API_KEY=$API_KEY TOKEN=<your-token> password = os.environ["PASSWORD"]',
    "token = next_token",
    "password = db.Column(db.String(60)); User(password=hashed_password)",
    "access_token = create_access_token(identity=user.id)",
    'password = ""',
    "Password: [Your Password]",
    '<label for="password">Password:</label>',
    "1Password: Ensure that it is set up",
    "- **Master Password**: Choose a long one",
    "see https://example.org:8443/a@b and ssh://git@example.org/repo",
    "sk-learn-compatible-estimators and task-0123456789abcdef0123",
    "the bearer of bad news",
    "the cache key is 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "boarding pass: LH1234, first pass: 120ms",
    "la clave es practicar",
    "1Password is my password manager",
    "what is my password",
    "docker run -u 1000:1000 mysql -p 3306:3306",
    "curl -u ana:$PASSWORD localhost",
    "fortune cookie: good things come to those who wait",
]


@pytest.mark.parametrize("text", HARMLESS)
def test_lookalikes_survive(text):
    assert redact(text) == text


def test_a_card_beside_its_expiry_date():
    assert redact(KEYS["visa"] + " 12/29 cvv 123") == "[redacted] 12/29 cvv [redacted]"


def test_extra_patterns_leave_placeholders_and_empty_matches_alone():
    extra = [re.compile(r"EMP-\d+"), re.compile("(?:red)?")]
    once = redact("EMP-1042 is red", extra)
    assert once == "[redacted] is [redacted]"
    assert redact(once, extra) == once


SENTENCES = [*KEYS.values(), *HARMLESS, *(sentence.format(secret) for sentence, secret in NAMED)]
FRAGMENTS = sorted({part for text in SENTENCES for part in re.findall(r"\S+\s?", text)})


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(SENTENCES + FRAGMENTS) | st.text(max_size=3), max_size=8))
def test_redacting_twice_changes_nothing(parts):
    once = redact("".join(parts))
    assert redact(once) == once


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    "fragment",
    [
        *("a", "4", "4 ", "-", "eyJ", "-eyJ", "sk-", "://a:", "bearer ", "token", "token=", "pin-"),
        *("curl -", "mysql -", "cookie: ", "key: ", "<password>", "a1a1a1 is my password "),
        *("password ", "password:", 'password="', "password for ", "密码", f"-----BEGIN {PEM}"),
    ],
)
def test_a_flood_finishes(fragment):
    # Quadratic work on any one of these would take minutes.
    flood = fragment * (300_000 // len(fragment))
    assert redact(f"{flood} {KEYS['github']}").endswith("[redacted]")
