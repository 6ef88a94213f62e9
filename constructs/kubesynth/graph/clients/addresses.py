"""Finds network addresses in a setting, a command line or a config file.

Logins are cut out first, and nothing but a host, a port and a scheme is kept.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kubesynth.graph.clients import setting_names

# Stands for a value that we can't know, such as a Secret's. No host has it.
UNKNOWN = "%"

DEFAULT_PORTS = {
    **dict.fromkeys(("http", "ws"), 80),
    **dict.fromkeys(("https", "wss"), 443),
    **dict.fromkeys(("postgres", "postgresql"), 5432),
    **dict.fromkeys(("redis", "rediss", "valkey"), 6379),
    **dict.fromkeys(("mysql", "mariadb"), 3306),
    "mongodb": 27017,
    "amqp": 5672,
    "amqps": 5671,
    "nats": 4222,
    "mqtt": 1883,
}
# Those of databases and brokers. The rest: Kafka, SQL Server, Oracle, Memcached, Cassandra,
# CockroachDB, Sentinel, PgBouncer, Elasticsearch, ClickHouse, Neo4j and MQTT over TLS.
DATA_PORTS = set(DEFAULT_PORTS.values()) - {80, 443}
DATA_PORTS |= {9092, 1433, 1521, 11211, 9042, 26257, 26379, 6432, 9200, 8123, 7687, 8883}

_COMMENT = re.compile(r"^[ \t]*(#|//|;).*|[ \t]#[ \t].*", re.MULTILINE)
_LOGIN = re.compile(r"(?<=://)(?:(?!://)[^\s\"']){0,500}@")
# An `@` that is past the host: in a query, or in a path. A database's password may have a `/`.
_NO_LOGIN = re.compile(r"[\w.-]+(:\d+)?(/[^?;@]*)?([?;]\w+=.*|/)@")
_NO_WEB_LOGIN = re.compile(r"[\w.-]+(:\d+)?[/?].*@")
_ASSIGNMENT = re.compile(r"(?<![ \t])[\"']?[ \t]*=[ \t]*")
_SQL_SERVER = re.compile(r"=(?:tcp:)?([\w.-]+),(\d+)\b")
_WORD = re.compile(r"[^\s\"'`;&|<>{}\[\]()\\]+")
_KEYS = re.compile(r"(?:([\w.-]*)=)+")
_HOST = r"(?P<host>[a-z\d][\w.-]{0,252})(?::(?P<port>\d{1,5}|%))?"
_ADDRESS = re.compile(
    rf"(?:.*?(?P<scheme>[a-z][a-z\d+]{{0,30}}):///?|.*@)?{_HOST}(?:[/?#].*)?", re.ASCII
)
_NO_SERVER = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|\d+|true|false|tcp|unix")
_SECRET_KEY = re.compile(r"(pass|pwd|secret|token|key)(word|wd)?[\"']? ?(=|:(?![/\d]))")
_LONGEST_WORD = 2000
_NEAR = 4
# Each database client's scheme, and its flag for the port.
_CLIENTS = {
    **dict.fromkeys(("pg_isready", "psql"), ("postgres", "-p")),
    **dict.fromkeys(("redis-cli", "valkey-cli"), ("redis", "-p")),
    **dict.fromkeys(("mysql", "mysqladmin", "mariadb", "mariadb-admin"), ("mysql", "-P")),
    **dict.fromkeys(("mongo", "mongosh"), ("mongodb", "--port")),
    **dict.fromkeys(("wait-for-it", "wait-for-it.sh", "wait-for", "wait-for.sh"), ("", "-p")),
}
_PLAIN = ("nc", "ncat", "netcat", "telnet", "nslookup", "dig", "getent", "ping")
_WEB = ("curl", "wget")
_PROGRAMS = "|".join(map(re.escape, (*_CLIENTS, *_PLAIN, *_WEB)))
_COMMAND = re.compile(rf"(?<![\w.:=-])({_PROGRAMS})[ \t]([^;&|<>)`\n]{{1,500}})")
_DEVICE = re.compile(r"/dev/tcp/([\w.-]+)/(\d+)")
_BARE_HOST = re.compile(r"[A-Za-z\d][\w.-]*")
_LOOP = re.compile(r"\b(until|while|for)\s|--retry")
# The flags that leave a request as plain as the wait's own.
_PLAIN_REQUEST = re.compile(
    r"-[fsSq]+|-q?[oOTmt]\S*|--(fail|silent|show-error|quiet|spider|output|max-time|retry"
    r"|connect-timeout|timeout|tries)\S*"
)
_CURL_FAILS = re.compile(r"-[sS]*f[sS]*|--fail")
# A longer or stranger path may hold a token.
_HEALTH_PATH = re.compile(r"(/(v\d|[a-z_-]{1,12})){0,3}/(\w{0,2}health[a-z]*|ready|readyz|ping)")


class Address(NamedTuple):
    host: str
    port: int | None = None
    scheme: str = ""
    # The name under which a file or a command line has it.
    key: str = ""
    # Whether it is surely meant as an address. `redis:7` may as well be an image.
    is_certain: bool = True
    is_probed: bool = False
    path: str = ""

    @property
    def is_surely_no_login(self) -> bool:
        """Only then may it be printed although no Service has that name."""
        is_plain_probe = self.is_probed and self.port is not None and not self.scheme
        return is_plain_probe or ".svc." in f"{self.host}."

    def is_data_server(self, name: str, text: str) -> bool:
        """Whether it is surely a database's or a broker's, in `text` of the setting `name`.

        Such a host is printed although no Service has that name, so it must be no part of a login.
        """
        lines = (line for line in text.lower().split("\n") if self.host in line)
        parts = [line.rpartition(self.host) for line in lines]
        in_login = any(_SECRET_KEY.search(before) or "@" in after for before, _, after in parts)
        if in_login or _NO_SERVER.fullmatch(self.host):
            return False
        if self.port in DATA_PORTS or setting_names.names_data_server(self.scheme):
            return True
        is_host = self.scheme or self.port or setting_names.ends_with_host(self.key or name)
        is_web = self.scheme.startswith(("http", "ws", "file", "unix", "sqlite"))
        names = f"{name} {self.key} {self.host.partition('.')[0]}"
        is_server = bool(self.is_certain and is_host and not is_web)
        return is_server and setting_names.names_data_server(names)


@lru_cache(maxsize=4096)
def find_addresses(text: str, name: str = "") -> tuple[Address, ...]:
    """`name` is that of the setting whose value `text` is."""
    fields = list(_fields(_without_logins(text), name))
    found = []
    for position, (key, value) in enumerate(fields):
        if not setting_names.rules_out_a_client(key, value):
            for address in _in_value(value.lower(), key):
                port = address.port
                if port is None and not address.scheme:
                    port = _port_beside(fields, position)
                found.append(address._replace(port=port, key="" if key == name else key))
    return tuple(dict.fromkeys(found))


def _without_logins(text: str) -> str:
    text = _COMMENT.sub("", text).replace("\\\n", " ").replace("\\/", "/").replace("\\:", ":")
    return _LOGIN.sub(_unless_login, text)


def _unless_login(match: re.Match[str]) -> str:
    is_web = match.string.endswith(("http://", "https://"), 0, match.start())
    return match[0] if (_NO_WEB_LOGIN if is_web else _NO_LOGIN).fullmatch(match[0]) else ""


def as_port(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,5}", text) else None


def _fields(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each word with its key, from `key=word`, `key: word` or `--key word`, and else `name`."""
    text = _SQL_SERVER.sub(r"=\1:\2", _ASSIGNMENT.sub("=", text))
    words = _WORD.findall(text.replace('":', ": "))
    # A text of many words is no host, whatever it is called.
    default = name if len(words) == 1 or "," in text or not setting_names.is_host(name) else ""
    pending = ""
    for word in (word for word in words if len(word) <= _LONGEST_WORD and word not in "-,"):
        keys = _KEYS.match(word)
        if keys and keys.end() < len(word):
            yield keys[1], word[keys.end() :]
            pending = ""
        elif keys or word.startswith("-") or (word.endswith(":") and "://" not in word):
            pending = word.rstrip(":=").rpartition("=")[2]
        else:
            yield pending or default, word
            pending = pending if word.endswith(",") else ""


def _in_value(value: str, key: str) -> Iterator[Address]:
    scheme = ""
    for part in value.split(","):
        match = _ADDRESS.fullmatch(part)
        if not match:
            continue
        # The later hosts of `mongodb://a,b` have its scheme.
        scheme, host = match["scheme"] or scheme, match["host"]
        is_certain = bool(scheme) or setting_names.is_host(key)
        if is_certain or match["port"] or "." in host:
            yield Address(host, as_port(match["port"]), scheme, is_certain=is_certain)


def _port_beside(fields: list[tuple[str, str]], position: int) -> int | None:
    """The nearest `port` that goes with the `host` at `position`. One after it comes first."""
    twins = setting_names.port_names(fields[position][0])
    for distance in range(1, _NEAR + 1 if twins else 0):
        for near in (position + distance, position - distance):
            if 0 <= near < len(fields) and setting_names.plain(fields[near][0]) in twins:
                return as_port(fields[near][1].rstrip(","))
    return None


@lru_cache(maxsize=1024)
def find_probes(script: str) -> tuple[Address, ...]:
    """Reads the commands that people write to wait for a server, as in `until nc -z db 5432`."""
    text = _without_logins(script)
    found = [Address(host.lower(), as_port(port)) for host, port in _DEVICE.findall(text)]
    for program, arguments in _COMMAND.findall(text):
        words = re.sub(r"[\"']|\s\d$", "", arguments).split()
        if program in _CLIENTS:
            found += _client(words, *_CLIENTS[program])
        elif program in _WEB:
            found += _request(program, words)
        elif "-l" not in words:
            found += _host_then_port(words)
    waits = bool(_LOOP.search(text)) or "wait-for" in text
    return tuple(each._replace(is_probed=waits) for each in found)


def _client(words: list[str], scheme: str, port_flag: str) -> Iterator[Address]:
    host = _option(words, "-h", "--host")
    if _BARE_HOST.fullmatch(host):
        port = as_port(_option(words, port_flag, "--port"))
        yield Address(host.lower(), port, "rediss" if "--tls" in words else scheme)
    elif not scheme:
        yield from find_addresses(" ".join(words).partition(" -- ")[0])


def _option(words: list[str], short: str, long: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in (short, long):
            return following
        if word.startswith((f"{long}=", short)):
            return word.removeprefix(long).removeprefix(short).removeprefix("=")
    return ""


def _host_then_port(words: list[str]) -> Iterator[Address]:
    """A number before the host belongs to a flag, as in `nc -w 2 db 5432`."""
    for position, word in enumerate(words):
        if _BARE_HOST.fullmatch(word) and word != "hosts" and not re.fullmatch(r"\d+s?", word):
            port = as_port("".join(words[position + 1 : position + 2]))
            yield Address(word.lower(), port)
            return


def _request(program: str, words: list[str]) -> Iterator[Address]:
    flags = [word for word in words if word.startswith("-") and word != "-"]
    # Without -f, curl takes any answer, and a wait for success might never end.
    needs_success = program == "wget" or any(map(_CURL_FAILS.fullmatch, flags))
    is_plain = needs_success and all(map(_PLAIN_REQUEST.fullmatch, flags))
    for word in words:
        if "://" in word or re.match(r"[\w.-]+(:\d+)?/|[\w.-]+:\d+$", word):
            url = word if "://" in word else f"http://{word}"
            path = "/" + url.partition("://")[2].partition("/")[2]
            keeps_path = is_plain and _HEALTH_PATH.fullmatch(path)
            yield from (a._replace(path=path if keeps_path else "") for a in find_addresses(url))
