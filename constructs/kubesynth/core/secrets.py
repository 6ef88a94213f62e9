"""What counts as a secret: the one classifier, for `synth`, `diff` and the importers.

A secret is recognised by its shape, by its name, or by where it stands. The patterns are text, so
that a run compiles only those that it needs.
"""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

from kubesynth.core.suggestions import words_of
from kubesynth.errors import OptionPath


class Found(NamedTuple):
    path: OptionPath
    # For a message. It holds no part of the secret.
    what: str


def secrets_in(value: object, path: OptionPath = ()) -> Iterator[Found]:
    """Each recognised secret in a tree or a single value, which stands at `path`."""
    return _walk(value, path, [key for key in path if isinstance(key, str)], None)


def is_secret(value: object, *names: str) -> bool:
    """Whether a value under these keys, the innermost last, is or holds a recognised secret."""
    return any(secrets_in(value, names))


def is_secret_name(name: str) -> bool:
    """Whether some values are secrets just because they have this name."""
    return _doubt(name) is not None


# Names

# What a name leaves in doubt. Under "nothing", as under `password`, any value is a secret. Under
# "a name", as under `tlsSecret`, it may name one. Under "anything", as under `key`, only random
# text is one.
_Doubt = Literal["nothing", "a name", "anything"]

_NAMES: dict[_Doubt, str] = {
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
_HINT = re.compile(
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
_POINTERS = (
    r"\b(refs?|from|selector|secret keys|key (mapping|names)|match labels)$"
    r"|\bexisting\b|\bexternal secrets?$"
)
# In a holder, these describe the secret.
_ABOUT = (
    r"\b(names?|namespace|keys?|refs?|id|arn|path|file|dir|ur[il]|region|ttl|type|kind|mode|policy"
    r"|version|source|provider|method|store|class|engine|backend|user(name)?|email|host|port|server"
    r"|registry|project|database|prefix|role|description|crt|cert|ca|audience|issuer|field"
    r"|secret|image|repository|tag|expiry|timeout|interval|length|size)$"
)


@cache
def _spelled(name: str) -> str:
    return " ".join(filter(None, (word.rstrip("0123456789") for word in words_of(name[-200:]))))


@cache
def _doubt(name: str) -> _Doubt | None:
    if not _HINT.search(name.lower()):
        return None
    words = _spelled(name)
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


# Values

_REFERENCE = (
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
    is_path = re.fullmatch(_A_PATH, text) and not _is_random(text)
    return not (is_path or re.fullmatch(_NO_SECRET, text) or re.search(_REFERENCE, text))


def _is_random(text: str) -> bool:
    """As a generated key is, and a name, a path and a UUID are not."""
    return any(
        len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]{2}", run)) >= 3
        for run in re.findall(r"[A-Za-z\d+]{16,}", text)
    )


def _is_named_secret(name: str, text: str, doubt: _Doubt | None) -> bool:
    if doubt is None:
        return False
    text, words = text.strip(), _spelled(name)
    if doubt == "anything":
        is_whole = re.fullmatch(r"[\w+/=%-]+", text) or ("webhook" in words and "://" in text)
        return bool(is_whole) and _is_random(text)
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


# Text

# Those that the library below lacks, and the commonest, which then need no import.
_SHAPES = {
    "a private key": (
        r"PRIVATE KEY( BLOCK)?-----(?!\s*(\\n)?[$<{.])|AGE-SECRET-KEY-1\w{20}|PuTTY-User-Key-File-"
    ),
    "a GitHub token": r"\b(gh[opsur]_[\w-]{12}|github_pat_\w{12})",
    "a GitLab token": r"\b(gl(pat|dt|rt|ptt|cbt|oas|agent)-|GR1348941)[\w-]{16}",
    "an AWS access key": r"\bA[KS]IA[A-Z\d]{16}\b",
    "a Google key": r"\b(AIza[\w-]{35}|GOCSPX-[\w-]{20}|ya29\.[\w-]{20})",
    "a Slack token": r"\b(xox[abeprs]|xapp)-\d[\w-]{8}",
    "a webhook's secret URL": (
        r"hooks\.slack\.com/\w+/\w+/\w+/\w|discord(app)?\.com/api/webhooks/\d+/\w"
        r"|webhook\.office\.com/webhook\w*/\w|api\.telegram\.org/bot\d+:\w"
        r"|(hc-ping\.com|events\.pagerduty\.com/integration)/[\w-]{20}"
    ),
    "a signed token": r"\beyJ[\w-]{8,999}\.eyJ[\w-]{8}",
    "a service's token": (
        r"\b(whsec_|hf_|glsa_|glc_|hv[sb]\.|dckr_pat_|sk-(ant-|proj-)?|[rs]k_test_|lin_api_"
        r"|ATATT3|sntry[su]_|dp\.st\.\w+\.|eyJhIjoi|\d{8,10}:AA)"
        r"(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}\d)[\w-]{24}"
        r"|\b(pypi-AgE[\w-]{20}|NRAK-\w{20}|tskey-\w+-\w{8}|(dop_v1_|pul-|shpat_)[a-f\d]{32})"
        r"|\.atlasv1\.\w{20}|\b(dapi|sq[apu]_)[a-f\d]{32}|\bK10[a-f\d]{64}::"
    ),
    "a password's hash": (
        r"\$(2[aby]\$\d\d|apr1|[156y]|argon2i?d?|pbkdf2[\w-]{0,9})\$[\w./$=,+]{20}"
        r"|(\{S?SHA\d{0,3}\}|SCRAM-SHA-256\$\d+:)[\w+/]{20}|\bmd5[a-f\d]{32}\b"
    ),
}
# Of detect-secrets. Its others match a digest, an account's id or a reference too.
_LIBRARY_SHAPES = {
    "artifactory": "ArtifactoryDetector",
    "discord": "DiscordBotTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
# Each one's last group is the secret, unless it is a reference.
_LOGINS = (
    r"://[^\s:/@\"']{0,200}:(?!\d{1,5}(?:[/?\"',]|$))([^\s\"']{1,300}?)@[\w\[$({]",
    r"://[\w.+-]{1,99}@[\w.-]{1,99}:([^\s\"'/@]{1,300})@\w",  # The user is a mail address.
    r"(?i:proxy)=[\"']?[\w.%-]{1,99}:([^\s/@\"']{1,300})@\w",
    r"(?:://(?=[\w-]{20})|https?://(?=[\w-]{0,20}[A-Z])(?=[\w-]{0,20}\d))([\w-]{6,300})@",
    r"\bconfigure set aws_(?:secret_access_key|session_token) [\"']?([^\s\"']+)",
    r"(?<![^\s\"'=])[\w.%-]{1,99}:(?!//)([^\s@\"']{1,300})@(?!sha\d)(?:tcp\(|[\w.-]+(?::\d|/))",
    r"(?i:authorization\\?[\"']?\s?[:= ]\s?\\?[\"']?(?:bearer|basic|token|apikey)) ([^\s\"'\\]+)",
    r"\bBearer ((?=\S{0,99}\d|\S{16})[\w.~+/-]+=*)",
    r"\b(?:curl|wget)\b.{0,300}? (?:-u|-U|--user|--proxy-user)[ =]?[\"']?[^\s:]+:([^\s\"']+)",
    r"\b(?:login|sshpass)\b.{0,200}? -p[ =]?[\"']?([^\s\"']+)",
    r"\b(?:mysql|mariadb)\w* (?:.{0,200}? )?-p[\"']?([^\s\"']+)",
    r"\bredis-cli\b.{0,200}? -a [\"']?([^\s\"']+)",
    r"\becho (?:-n )?[\"']?([^\s\"']+)[\"']? ?\|.{0,200}?(?:chpasswd|-stdin)",
    r"\b(?:stats auth|-pass(?:in|out)?) \w+:(?<!env:)(?<!file:)(\S+)",
    r"\bmachine \S+ login \S+ password (\S+)",
    r"\bchpasswd:\s+(?:expire: \w+\s+)?list: \|\s+\w+:(?!R\b|RANDOM)(\S+)",
    r"\bsensitive\( ?\"([^\"]+)\"",
    r"(?i:identified by|(?:with|login|encrypted) password) '([^']+)'",
)
# Every repetition has a limit, so that the time grows only with the text's length.
_VALUE = (
    r"""(?P<value>\\?"[^"\n]{0,300}+"?|'[^'\n]{0,300}+'?|[$#%]?\{[^}\n]{0,300}+\}\}?"""
    r"""|[^\s"',;&]{1,300}+)"""
)
_NAME = r"(?P<name>[A-Za-z_][\w./-]{0,99}+)"
_EQUALS = r"=|= (?=\S{1,300}$)|[ \t]{1,40}=[ \t]{0,40}| ?=> ?(?=[\"'])|(?<=[A-Z]'), ?(?='[^']*'\))"
_SETTINGS = (
    # In a shell, TOML, a URL's query or a connection string. It looks ahead, since they nest.
    rf"(?m)(?<![\w.]){_NAME}[\"']?(?=(?P<sign>{_EQUALS})(?![=~>]){_VALUE})",
    r"\$\{(?P<name>[A-Z_]{1,99}):[-=]?(?P<value>[^\s{}$?+]{1,300})\}",  # A variable's default.
    rf"(?<![\w-])--{_NAME} +(?![-|<>\\]){_VALUE}",
    # In YAML, JSON or a header, and not in a sentence.
    rf"(?m)(?:^[ \t-]*|[\"'{{,] ?){_NAME}(?:\\?[\"'] ?: ?|: +)(?:[|>][-+]?\n\s*)?"
    rf"(?={_VALUE}(?: {{0,80}}(?:$|[,}}#\"'\\])|(?<=\S{{300}})))",
    rf"\bname[\"']?[:=] *[\"']?{_NAME}[\"']?,?\s+[\"']?value[\"']?[:=] *{_VALUE}",
    rf"<{_NAME}>(?P<value>[^<\n]+)</",
    # As Fluent Bit, Redis and .netrc have it.
    rf"(?m)(?:^[ \t]*|\blogin \S+ ){_NAME}[ \t]+(?![=:]){_VALUE};?[ \t]*$",
)
_CODE = r"\"\$\w+\"|[\w.:]+[(\[].*|[\[{(|>!*].*|(var|local|data|module|each|self)\.[\w.-]+\W*"
# Most options are such text, and a run that has no other compiles none of the patterns above.
_USUAL_TEXT = re.compile(
    r"(?!xox|xapp)[a-z\d./-]{0,19}|[a-z./-]*|[A-Za-z_]{0,15}|arn:aws[\w:/*.-]*"
    r"|(?!gh._|github_)[a-z_]*|\$\{[a-z\d_.]+\}|\w{1,20}:[A-Z][a-z][A-Za-z*]{0,40}"
)


@lru_cache(4096)
def _secret_in_text(text: str, is_decoded: bool = False) -> str | None:
    if len(text) < 8 or _USUAL_TEXT.fullmatch(text):
        return None
    for what, shape in _SHAPES.items():
        if re.search(shape, text):
            return what
    if re.search(r"[\s@=:<(]", text) and (found := _login_in(text) or _setting_in(text)):
        return found
    rest = re.sub(r"(?s)-----BEGIN CERTIFICATE[^-]*-----[^-]*|\b[a-f\d]{40,}\b", " ", text)
    for run in () if is_decoded else set(re.findall(r"(?<![\w+/])[A-Za-z\d+/]{16,}", rest)):
        decoded = base64.b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
        if decoded.isascii():
            if inner := _secret_in_text(decoded.decode(), True):
                return f"{inner}, in base64"
            rest = rest.replace(run, " ")
    if re.fullmatch(r"(?=.*[g-z])(?=.*[G-Z])[A-Za-z\d]{64}", rest) and _is_random(rest):
        return "a Hetzner token"
    # The library takes as long to import as half a `validate`, and few configs have such text.
    runs = re.findall(r"[A-Za-z\d]{20,}", rest)
    may_be_token = any(map(_is_random, runs))
    return _library_shape(rest) if may_be_token else None


def _library_shape(text: str) -> str | None:
    """Only its patterns are used: its own checks would send a token to its service."""
    for module, name in _LIBRARY_SHAPES.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        if any(pattern.search(text) for pattern in detector.denylist):
            return f"a token ({detector.secret_type})"
    return None


def _login_in(text: str) -> str | None:
    for login in _LOGINS if re.search(r"[\s@(]", text) else ():
        if any(
            not re.search(_REFERENCE, found) and not re.fullmatch(r"%s|[*x.]+|-.*", found)
            for found in re.findall(login, text)
        ):
            return "a login"
    return None


def _setting_in(text: str) -> str | None:
    if not (_HINT.search(text.lower()) and re.search(r"[\s=\"<{]", text)):
        return None
    # What a metric's labels are compared with is no setting.
    text = re.sub(r'(?<=\w)\{\w{1,99}[=!~]{1,2}"[^{}\n]{0,300}\}', "", text.replace("\r\n", "\n"))
    for setting in _SETTINGS:
        for match in re.finditer(setting, text):
            name, value = match["name"], match["value"]
            if not (doubt := _doubt(name)) or re.fullmatch(_CODE, value):
                continue
            is_spaced = " " in (match.groupdict().get("sign") or "")
            if is_spaced and re.fullmatch(r"[a-z_]+(\.\w+)+", value):  # An expression.
                continue
            is_sure = "\n" in text and doubt == "nothing" and name != "passwd"  # Also a command.
            if setting is _SETTINGS[-1] and not is_sure:
                continue
            if _is_named_secret(name, value.strip("\\\"'"), doubt):
                return f"a value for {name}"
    if re.search(r"\bkind[\"']?: *[\"']?Secret\b", text):
        for _, block in re.findall(r"(?m)^( *)(?:stringData|data):\n((?:\1 .*\n?)+)", text):
            entries = re.findall(r"(?m)^ +([\w.-]+): *[\"']?(.*?)[\"']?$", block)
            if any(_is_secret_data(name, value) for name, value in entries):
                return "a Secret's data"
    return None


# Trees


def _is_secret_data(name: str, text: str) -> bool:
    is_about = re.search(_ABOUT, _spelled(name)) and not _doubt(name)
    return not is_about and _can_be_secret(text.strip())


def _secret_fields(tree: Mapping[Any, Any], names: list[str]) -> tuple[str, ...]:
    """The keys under which this mapping holds nothing but secrets."""
    if tree.get("kind") == "Secret" or "".join(names[-1:]).startswith("kubernetes_secret"):
        return ("data", "stringData", "binary_data", "data_wo")
    if tree.get("sensitive") is True or tree.get("is_sensitive") is True:
        return ("default", "value")
    if tree.get("type") == "SecureString" or names[-1:] == ["set_sensitive"]:
        return ("value", "value_wo")
    return ("stringData", "secret_binary", "plaintext_value")


def _names_a_secret(tree: Mapping[Any, Any]) -> bool:
    """Then `secretKey` beside it is a key of that Secret."""
    return any(
        value and re.search(r"secret( name)?$|^name$|\bref$", _spelled(str(key)))
        for key, value in tree.items()
    )


def _walk(
    value: object, path: OptionPath, names: list[str], data_of: str | None
) -> Iterator[Found]:
    """`data_of` is set inside what is marked as secret, and is then the entry's name."""
    if isinstance(value, Mapping):
        marked = _secret_fields(value, names)
        for key, item in value.items():
            inner = [*names, str(key)]
            if what := _secret_in_text(str(key)):
                yield Found((*path, key), what)
                continue
            if key in ("value", "default"):  # An environment variable in a list, or a wrapper.
                called = value.get("name", value.get("key"))
                if isinstance(value.get("path"), str) and "op" in value:  # A JSON patch.
                    inner = value["path"].split("/")
                    marked += ("value",) if inner[1:2] == ["stringData"] else ()
                else:
                    inner = [*names, called] if isinstance(called, str) else names
            elif key in ("data", "plain") and names and may_hold_secrets(names[-1]):
                inner = names
            elif str(key).endswith("ecretKey") and _names_a_secret(value):
                inner = [*names, "secret"]
            entry = "" if key in marked else None if data_of is None else str(key)
            yield from _walk(item, (*path, key), inner, entry)
    elif isinstance(value, list | tuple):
        before: object = None
        for index, item in enumerate(value):
            is_flag = isinstance(before, str) and re.fullmatch(r"--?[\w.-]{3,}", before)
            follows = is_flag and not str(item).startswith("-")
            inner = (
                [str(before)] if follows else names if isinstance(item, Mapping) else [*names, ""]
            )
            found = list(_walk(item, (*path, index), inner, data_of))
            if not found and _ends_a_login(value, index):
                found = [Found((*path, index), "a login")]
            yield from found
            before = item
    elif type(value) in (str, int, float) and (what := _secret_at(str(value), names, data_of)):
        yield Found(path, what)


def _ends_a_login(words: Sequence[object], index: int) -> bool:
    """As the last one does in `[redis-cli, -a, abc]`."""
    if not any(
        isinstance(word, str) and word[:1] == "-" for word in words[max(index - 1, 0) : index + 1]
    ):
        return False
    line = [str(word)[:300] for word in words[max(index - 20, 0) : index + 1]]
    return bool(_login_in(" ".join(line))) and not _login_in(" ".join(line[:-1]))


@cache
def _is_holder(name: str) -> bool:
    words = _spelled(name)
    return bool(re.search(_HOLDERS, words)) and not re.search(_POINTERS, words)


def _secret_at(text: str, names: list[str], data_of: str | None) -> str | None:
    if what := _secret_in_text(text):
        return what
    if data_of is not None:
        return "a Secret's data" if _is_secret_data(data_of, text) else None
    parent, name = ["", "", *names][-2:]
    if parent == "encryptedData":  # Of a SealedSecret, which is made to be committed.
        return None
    doubt = _doubt(name or parent)
    if doubt and re.search(_POINTERS, _spelled(parent)):
        doubt = "anything"
    elif not (name and doubt) and _is_holder(parent):
        may_name = re.search("secret|credential", parent.lower())
        doubt = None if re.search(_ABOUT, _spelled(name)) else "a name" if may_name else "nothing"
    elif not doubt and _doubt(parent) == "nothing":  # One for each stage, or for each service.
        doubt = None if re.search(_ABOUT, _spelled(name)) else "anything"
    name = name or parent
    return f"a value for {name}" if _is_named_secret(name, text, doubt) else None


# What can't be a secret. This is a list of what is harmless: all else may be one.

_VERSION = (
    r"v?\d{1,4}(\.(\d{1,8}|x)){1,3}"
    r"([-+](alpha|beta|rc|eksbuild|gke|k3s|alpine|debian|slim|r|\d{8})[.-]?\d{0,4}(\.\d\d?)?){0,3}"
)
_AMOUNT = r"-?\d{1,12}(\.\d{1,9})?([KMGTPE]i?B?|[mk%]|ms|[shd])?|(\d{1,4}[hms]){2,3}"
_IMAGE_WORD = r"(?:[a-z]{1,24}(?:\d{1,3}[a-z]{0,12})?|\d{1,4})"
_REPOSITORY = rf"{_IMAGE_WORD}([-._]{_IMAGE_WORD})*"
_REGISTRY = r"[a-z\d-]+(\.[a-z\d-]+)+(:\d{2,5})?"
_TAG = rf"(:({_VERSION}|v?\d{{1,3}}|latest|stable))?(@sha256:[\da-f]{{1,64}})?"


def cannot_be_secret(value: object, *names: str) -> bool:
    """Whether it is a boolean, number, quantity, version or image, under no secret's name."""
    if value is None or isinstance(value, bool):
        return True
    if not isinstance(value, str | int | float) or any(map(may_hold_secrets, names)):
        return False
    text = str(value)
    if re.fullmatch(rf"(?i:true|false)|{_AMOUNT}|([<>=~^]{{1,2}} ?)?{_VERSION}", text):
        return True
    image = len(text) < 300 and re.fullmatch(
        rf"({_REGISTRY}/)?({_REPOSITORY}/)*{_REPOSITORY}{_TAG}", text
    )
    # `admin:1.5` may be a login, and `example.com/hook` a secret URL, so it takes two signs.
    is_named = any("image" in name.lower() for name in names[-2:])
    signs = [is_named, "/" in text, bool(re.search(r":[^/]+$", text)), "@" in text]
    return bool(image) and sum(signs) >= 2


@cache
def may_hold_secrets(name: str) -> bool:
    """Whether anything under this name may be a secret, even a number. It errs towards yes."""
    return bool(
        re.search(
            r"passw|passphrase|passcode|secret(?! (name|key ref|ref))|token|credential|sensitive"
            r"|\b(pin|otp|totp|seed|pass|pwd|auths?|keys|cvv)\b|^[up]$",
            _spelled(name),
        )
    ) or any(map(is_secret_name, name.split(".")))


def is_plain_name(key: str) -> bool:
    """Whether a key is made of words, as a setting's name is and a generated secret is not."""
    word = r"\d{0,5}([A-Za-z]+\d{1,4}){0,2}[A-Za-z]*"
    return (
        bool(re.fullmatch(r"(aws:)?[\w./-]{1,120}", key))
        and all(re.fullmatch(word, run) for run in re.findall(r"[A-Za-z\d]+", key))
        and not re.search(r"([a-z][A-Z]+[a-z]?(?![a-z]).*){3}|[a-z]{25}", key)
        and not (_is_random(key) or is_secret(key))
    )
