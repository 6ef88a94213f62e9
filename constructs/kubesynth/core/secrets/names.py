"""What a name says of the value under it: `password` holds a secret, `tlsSecret` names one."""

import re
from functools import cache
from typing import Literal

from kubesynth.core.suggestions import words_of

# What a name leaves in doubt. Under "nothing", as under `password`, any value is a secret. Under
# "a name", as under `tlsSecret`, it may name one. Under "anything", as under `key`, only random
# text is one.
Doubt = Literal["nothing", "a name", "anything"]

_NAMES: dict[Doubt, str] = {
    "nothing": (
        r"pass(word|wd|phrase|code)|token|bindpw|rootpw|masterauth|erlang cookie|activation code"
        r"|(api|secret|auth|license|activation|private|master|signing|encryption)key"
        r"|(require|db|store|key|user|admin|root|bind|smtp|sql)pass"
        r"|\b(pass|pwd|pw|pat|psk|htpasswd|dockerconfig(json)?|docker config)"
        r"|\b(api|app|application|secret|secret access|private|licen[cs]e|encryption|signing"
        r"|master|account|shared|auth|fernet|client|unseal|hmac) key"
        r"|\b(client|jwt|cookie|shared|signing|session|hmac|consumer|api) secret"
        r"|^agent image pull secret|google credentials"
    ),
    "a name": (
        r"secret|\b(credentials?|creds|auth|authorization|access ?key|salt|jwt|bearer)"
        r"|\b(passwords|(api|auth|access) tokens|(api|unseal) keys)"
    ),
    "anything": (
        r"\b(key|sig|amz signature|cookie|licen[cs]e|dsn|webhook( url)?|secret id|hmac|pepper)"
        r"|\b(encrypt|honeycomb team|(password|token|api key) (?!(.+ )?id$).+)"
    ),
}
# Every name above has one of these. Testing for them first saves most of the time.
HINT = re.compile(
    r"pass|token|key|secret|pw|auth|pat(?!h)|psk|docker|cred|salt|jwt|bearer|sig|cookie|licen|dsn"
    r"|webhook|hmac|pepper|encrypt|honeycomb|activation"
)
# These say how a value is written or what it is for, so the word before them says what it is.
_FORMS = (
    r"( (encoded|base|b|value|string|data|json|pem|plain|text|raw|contents?|hash|wo"
    r"|prod(uction)?|staging|dev|test|ci|old|new|admin|root|primary|secondary|replica"
    r"|ro|rw|read ?only))+$"
)
_ONLY_SOUNDS_SECRET = (
    r"\b(existing|checksum|public|publishable|(site|gpg|recv) key|kms|topology|idempotency)\b"
    r"|\bagent inject (secret|file)\b"
    r"|^(use|enable|create|generate|automount|mount|max|min)\b"
    r"|\b(from|tls|cert|ca|config|(?<!^agent image )pull) secret$"
    r"|\b(password|token|secret .+|user ?name|id|key) key$(?<!secret access key)"
    r"|^(creation|client) token$"
)
_NGINX = r"(proxy|fastcgi|uwsgi|grpc)_pass"
# No name is encoded, and an environment variable seldom holds a Secret's name.
_SURE_SPELLING = r"\w+Encoded|[A-Z\d_]*SECRET"
_KEY_OF_A_LOOKUP = r"(ROUTING|CACHE|PARTITION|SORT|OBJECT|LABEL|LOCK|PROJECT)_KEY$"
# What these hold is secret, whatever it is called.
_HOLDERS = (
    r"\b(secrets?|credentials|passwords|tokens|api keys|secure json)( env\w*)?( var\w*)?"
    r"( data| files)?$"
)
# What these hold points at a secret.
POINTERS = (
    r"\b(refs?|from|selector|secret keys|key (mapping|names)|match labels)$"
    r"|\bexisting\b|\bexternal secrets?$"
)
# In a holder, these describe the secret.
ABOUT = (
    r"\b(names?|namespace|keys?|refs?|id|arn|path|file|dir|ur[il]|region|ttl|type|kind|mode|policy"
    r"|version|source|provider|method|store|class|engine|backend|user(name)?|email|host|port|server"
    r"|registry|project|database|prefix|role|description|crt|cert|ca|audience|issuer|field"
    r"|secret|image|repository|tag|expiry|timeout|interval|length|size)$"
)


@cache
def spelled(name: str) -> str:
    return " ".join(filter(None, (word.rstrip("0123456789") for word in words_of(name[-200:]))))


@cache
def doubt_of(name: str) -> Doubt | None:
    if not HINT.search(name.lower()):
        return None
    words = spelled(name)
    if words == "secret string":
        return "nothing"
    words = re.sub(_FORMS, "", words)
    if re.search(_ONLY_SOUNDS_SECRET, words) or re.fullmatch(_NGINX, name):
        return None
    found = next((doubt for doubt, end in _NAMES.items() if re.search(f"(?:{end})$", words)), None)
    if found and re.fullmatch(_SURE_SPELLING, name):
        return "nothing"
    is_variable = re.fullmatch(r"[A-Z\d_]+_(KEY|SECRET_ID)", name)
    is_vague = found == "anything" and not re.search(_KEY_OF_A_LOOKUP, name)
    return "a name" if is_variable and is_vague else found


def is_secret_name(name: str) -> bool:
    """Whether some values are secrets just because they have this name."""
    return doubt_of(name) is not None


@cache
def may_hold_secrets(name: str) -> bool:
    """Whether anything under this name may be a secret, even a number. It errs towards yes."""
    return bool(
        re.search(
            r"passw|passphrase|passcode|secret(?! (name|key ref|ref))|token|credential|sensitive"
            r"|\b(pin|otp|totp|seed|pass|pwd|auths?|keys|cvv)\b|^[up]$",
            spelled(name),
        )
    ) or any(map(is_secret_name, name.split(".")))


@cache
def is_holder(name: str) -> bool:
    words = spelled(name)
    return bool(re.search(_HOLDERS, words)) and not re.search(POINTERS, words)


# Values

REFERENCE = (
    r"[$#%]\{.{0,300}\}|\$\(|\{\{|^`|\$__\w+\{|^<.*>$|^%+\w+%+$|^__\w+__$|^@[\w@]+@$"
    r"|^\$([A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*|\d|[a-zA-Z][\w-]*[.:][\w.:-]+|env:\w+)$|^\$[A-Z_]+[/:$]"
    r"|^\$[a-z]+([-_][a-z\d]+)+$|^[A-Za-z]+ \$\w+$|^rds!"
    r"|^(arn|vault|env|file|secret|ssm|awskms|k8s|sm):|^ref\+|^os\.environ/|^ENC\["
    r"|^projects/[^/]+/(secrets|locations)/|^alias/"
)
_NO_SECRET = (
    r"(?i:true|false|yes|no|on|off|none|null|nil|~|(en|dis)abled?|required|optional|auto|default)"
    r"|[\W_]*|[xX]{3,}|\d{1,3}|(\d+(ms|[smhd])){1,3}|[\w-]+\.(key|pem|json|txt)"
    r"|(?i:redacted|masked)|\\?[Swd][+*]"  # In a rule that hides secrets in logs.
    r"|[a-z][\w+.-]*://\S*"  # Its shape tells whether a URL holds one.
    r"|(?s:-----BEGIN (CERTIFICATE|PUBLIC KEY).*)|(ssh|ecdsa)-[\w-]+ AAAA.*|LS0tLS1CRUdJTiBDRVJU\S*"
)
# Of a file, of an image, or in a store of secrets. Base64 has slashes too, but is random.
_A_PATH = r"(~|\.{0,2})/[a-z_.][\w./-]*|[a-z][a-z\d._-]*(/[a-z][\w.-]*){2,}([:#][\w.-]+)?"
_WORD = r"(?:[a-z]{1,24}\d{0,3}|\d{1,4}|[a-z]\d{1,2}[a-z])"
# Of a Secret, or of a method: `app-db`, `prod/db`, `InjectedIdentity`, `AWS_IAM`.
_A_NAME = (
    rf"{_WORD}([-./_:,]{_WORD})+|[A-Za-z][a-z]*([A-Z][a-z]+){{0,4}}|[A-Z]+(_[A-Z]+)*"
    r"|(?i:[a-z]{1,4}\d{1,3}|k8s|oauth2?|route53)"
    r"|(?=.*\b[a-z]*[g-z][a-z]*\b)[a-z\d]{1,12}([-.][a-z\d]{1,12})+"  # A word, which no UUID has.
)
_KEY_OF_A_SECRET = r"(?!aws|s3|minio|api|app|jwt|security|django|flask|session)\w+SecretKey"
# The name of a Secret's key is made of these.
_KEY_WORDS = (
    r"((aws|s|secret|access|key|password|token|api|app|admin|root|client|id|tls|ssh|private"
    r"|license|credentials|auth|db|user|cloud|value) ?)+"
)


def _can_be_secret(text: str) -> bool:
    text = text[:300]
    is_path = re.fullmatch(_A_PATH, text) and not is_random(text)
    return not (is_path or re.fullmatch(_NO_SECRET, text) or re.search(REFERENCE, text))


def is_random(text: str) -> bool:
    """As a generated key is, and a name, a path and a UUID are not."""
    return any(
        len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]{2}", run)) >= 3
        for run in re.findall(r"[A-Za-z\d+]{16,}", text)
    )


def is_named_secret(name: str, text: str, doubt: Doubt | None) -> bool:
    if doubt is None:
        return False
    text, words = text.strip(), spelled(name)
    if doubt == "anything":
        is_whole = re.fullmatch(r"[\w+/=%-]+", text) or ("webhook" in words and "://" in text)
        return bool(is_whole) and is_random(text)
    if not _can_be_secret(text) or (text.isdigit() and len(text) < 6 and "pass" not in words):
        return False
    if words.endswith("secret") and re.fullmatch(r"[A-Za-z-]+(/[A-Za-z-]+)+", text):
        return False  # Its path in a store.
    if doubt == "a name":
        is_key_id = re.fullmatch(r"A[KS]IA\w*", text)
        is_header = words.endswith("authorization") and re.fullmatch(r"[\w-]+ \S+", text)
        is_text = re.search(r"\s", text) and not is_header
        is_login = ":" in text and re.search("(basic auth|credentials|creds)$", words)
        is_name = re.fullmatch(_A_NAME, text[:300]) and not is_login
        return not (is_key_id or is_text or is_name)
    if name.endswith("Key"):  # As often the name of a Secret's key.
        is_pointer = re.fullmatch(_KEY_OF_A_SECRET, name) and re.fullmatch(_A_NAME, text)
        return not (is_pointer or re.fullmatch(_KEY_WORDS, " ".join(words_of(text))))
    return True


def is_secret_data(name: str, text: str) -> bool:
    is_about = re.search(ABOUT, spelled(name)) and not doubt_of(name)
    return not is_about and _can_be_secret(text.strip())
