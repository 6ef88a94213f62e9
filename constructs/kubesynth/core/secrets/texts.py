"""Finds a secret inside a text: a token by its shape, a login in a command, or a setting."""

import base64
import re
from functools import lru_cache
from importlib import import_module

from kubesynth.core.secrets.names import (
    HINT,
    REFERENCE,
    doubt_of,
    is_named_secret,
    is_random,
    is_secret_data,
)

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
def secret_in_text(text: str, is_decoded: bool = False) -> str | None:
    if len(text) < 8 or _USUAL_TEXT.fullmatch(text):
        return None
    for what, shape in _SHAPES.items():
        if re.search(shape, text):
            return what
    if re.search(r"[\s@=:<(]", text) and (found := login_in(text) or _setting_in(text)):
        return found
    rest = re.sub(r"(?s)-----BEGIN CERTIFICATE[^-]*-----[^-]*|\b[a-f\d]{40,}\b", " ", text)
    for run in () if is_decoded else set(re.findall(r"(?<![\w+/])[A-Za-z\d+/]{16,}", rest)):
        decoded = base64.b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
        if decoded.isascii():
            if inner := secret_in_text(decoded.decode(), True):
                return f"{inner}, in base64"
            rest = rest.replace(run, " ")
    if re.fullmatch(r"(?=.*[g-z])(?=.*[G-Z])[A-Za-z\d]{64}", rest) and is_random(rest):
        return "a Hetzner token"
    # The library takes as long to import as half a `validate`, and few configs have such text.
    runs = re.findall(r"[A-Za-z\d]{20,}", rest)
    may_be_token = any(map(is_random, runs))
    return _library_shape(rest) if may_be_token else None


def _library_shape(text: str) -> str | None:
    """Only its patterns are used: its own checks would send a token to its service."""
    for module, name in _LIBRARY_SHAPES.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        if any(pattern.search(text) for pattern in detector.denylist):
            return f"a token ({detector.secret_type})"
    return None


def login_in(text: str) -> str | None:
    for login in _LOGINS if re.search(r"[\s@(]", text) else ():
        if any(
            not re.search(REFERENCE, found) and not re.fullmatch(r"%s|[*x.]+|-.*", found)
            for found in re.findall(login, text)
        ):
            return "a login"
    return None


def _setting_in(text: str) -> str | None:
    if not (HINT.search(text.lower()) and re.search(r"[\s=\"<{]", text)):
        return None
    # What a metric's labels are compared with is no setting.
    text = re.sub(r'(?<=\w)\{\w{1,99}[=!~]{1,2}"[^{}\n]{0,300}\}', "", text.replace("\r\n", "\n"))
    for setting in _SETTINGS:
        for match in re.finditer(setting, text):
            name, value = match["name"], match["value"]
            if not (doubt := doubt_of(name)) or re.fullmatch(_CODE, value):
                continue
            is_spaced = " " in (match.groupdict().get("sign") or "")
            if is_spaced and re.fullmatch(r"[a-z_]+(\.\w+)+", value):  # An expression.
                continue
            is_sure = "\n" in text and doubt == "nothing" and name != "passwd"  # Also a command.
            if setting is _SETTINGS[-1] and not is_sure:
                continue
            if is_named_secret(name, value.strip("\\\"'"), doubt):
                return f"a value for {name}"
    if re.search(r"\bkind[\"']?: *[\"']?Secret\b", text):
        for _, block in re.findall(r"(?m)^( *)(?:stringData|data):\n((?:\1 .*\n?)+)", text):
            entries = re.findall(r"(?m)^ +([\w.-]+): *[\"']?(.*?)[\"']?$", block)
            if any(is_secret_data(name, value) for name, value in entries):
                return "a Secret's data"
    return None
