"""Annotations as people type them. The grammar and every engine are held to these tables."""

from hypothesis import strategies as st

RDS = "orders-production.cluster-abcdefghijkl.eu-central-1.rds.example.com"
LONGEST_HOST = ".".join(["a" * 63] * 3 + ["b" * 61])

# Each annotation, with each entry in full.
WELL_FORMED = {
    "postgresql.dbaas:5432,redis.redis:6379": ["postgresql.dbaas:5432", "redis.redis:6379"],
    "pg.db:5432, cache.db:6379": ["pg.db:5432", "cache.db:6379"],
    "pg.db:5432 cache.db:6379": ["pg.db:5432", "cache.db:6379"],
    "pg.db:5432\ncache.db:6379\n": ["pg.db:5432", "cache.db:6379"],
    "\tpg.db:5432,,\r\ncache.db:6379": ["pg.db:5432", "cache.db:6379"],
    "pg.db:5432,": ["pg.db:5432"],
    "PG.db:5432": ["pg.db:5432"],
    "mq.bus:5672,mq.bus:15672": ["mq.bus:5672", "mq.bus:15672"],
    "a.b:1,a-b:1": ["a.b:1", "a-b:1"],
    "pg.db:5432,pg.db:5432": ["pg.db:5432", "pg.db:5432"],
    f"{RDS}:5432": [f"{RDS}:5432"],
    f"{RDS}:5432,{RDS}:5433": [f"{RDS}:5432", f"{RDS}:5433"],
    f"{LONGEST_HOST}.:1": [f"{LONGEST_HOST}.:1"],
    f"{'a' * 48}.b:1": [f"{'a' * 48}.b:1"],
    "pg.db.svc.cluster.local.:5432": ["pg.db.svc.cluster.local.:5432"],
    "my_db:5432": ["my_db:5432"],
    "_:1": ["_:1"],
    "10-0-0-1.db.pod:80,db.123:80": ["10-0-0-1.db.pod:80", "db.123:80"],
    "true:1,null:1,1e3:1,tcp:1": ["true:1", "null:1", "1e3:1", "tcp:1"],
    "127.0.0.1:65535": ["127.0.0.1:65535"],
    "[::1]:5432": ["[::1]:5432"],
    "[2001:DB8::A]:443": ["[2001:db8::a]:443"],
    "tcp://pg.db:5432": ["pg.db:5432"],
    "TCP://PG.db:5432": ["pg.db:5432"],
    "http://api,postgres://pg,redis://r,mysql://m": [
        "http://api:80/",
        "postgres://pg:5432",
        "redis://r:6379",
        "mysql://m:3306",
    ],
    "m:3306,a:1,TCP://tcp:3306,b:33060,c:13306,[::3306]:1,[::1]:3306": [
        *("m:3306", "a:1", "tcp:3306", "b:33060", "c:13306", "[::3306]:1", "[::1]:3306")
    ],
    "HTTP://API.shop:8080/Ready": ["http://api.shop:8080/Ready"],
    "a:1 PostgreSQL://pg:6432/app b:2": ["a:1", "postgres://pg:6432", "b:2"],
    "Redis://[::1]/0,redis://[::1]:1/": ["redis://[::1]:6379", "redis://[::1]:1"],
    "http://[2001:db8::7]/a:1": ["http://[2001:db8::7]:80/a:1"],
    "http://es/_cluster/health?a=b&c=%2F+d": ["http://es:80/_cluster/health?a=b&c=%2F+d"],
    "http://a//to/tcp://b:1": ["http://a:80//to/tcp://b:1"],
    f"http://a/{'f' * 300}": [f"http://a:80/{'f' * 300}"],
    "pg:5432,postgres://pg": ["pg:5432", "postgres://pg:5432"],
    "http://http,redis://redis,mysql://postgresql,postgresql:1,tcp://tcp:1": [
        "http://http:80/",
        "redis://redis:6379",
        "mysql://postgresql:3306",
        "postgresql:1",
        "tcp:1",
    ],
    ",".join(f"db:{port}" for port in range(1, 31)): [f"db:{port}" for port in range(1, 31)],
    "": [],
    " ": [],
    ",": [],
}

# Each annotation, with the entries that the refusal must quote.
MALFORMED = {
    "cache.db:6379,pg.db": ["pg.db"],
    "pg.db: 5432": ["pg.db:", "5432"],
    "127.0.0.1:1;echo hello": ["127.0.0.1:1;echo", "hello"],
    "127.0.0.1:1$(echo hello)": ["127.0.0.1:1$(echo", "hello)"],
    "{{ request.object.kind }}:80": ["{{", "request.object.kind", "}}:80"],
} | {
    entry: [entry]
    for entry in [
        "pg.db",
        ":5432",
        "pg.db:pgwire",
        "pg.db:0",
        "pg.db:05432",
        "pg.db:65536",
        "pg.db:70000",
        "https://api",
        "rediss://r:6379",
        "tcp://pg.db",
        "tcp://pg.db:5432/",
        "pg.db:5432/app",
        "http://",
        "http://api:",
        "http://api:0/",
        "http://api?a",
        "http://api/%zz",
        "http://api/#top",
        "http://api/$(HOME)",
        "http://api/`id`",
        "http://api/;id",
        "http://api/{{request.operation}}",
        "postgres://pg/a/b",
        f"http://{'a' * 64}/",
        "udp://dns:53",
        "-l:80",
        "pg-.db:5432",
        "pg..db:5432",
        "10.0.0.256:80",
        "10.0.1:80",
        "::1:5432",
        "[1::2::3]:80",
        "[pg.db]:80",
        "{{request.object.kind}}:80",
        "$(HOST):80",
        'pg"db:1',
        "\N{KELVIN SIGN}afka:9092",
        "db:\N{ARABIC-INDIC DIGIT ONE}",
        f"{'a' * 64}:1",
        f"{LONGEST_HOST}b:1",
    ]
}

SECRET = "hunter2"
LOGINS = [
    f"postgres://app:{SECRET}@pg:5432/app",
    f"redis://:{SECRET}@r",
    f"app:{SECRET}@pg:5432",
    f"mysql://app:{SECRET},x y@m",
    f"http://app:1/{SECRET}@api",
    f"pg.db,postgres://pg/app?password={SECRET}",
    f"host=pg password={SECRET}",
]

# Each value of the timeout annotation, with its seconds.
TIMEOUTS = {"90": 90, "90s": 90, "5m": 300, "99999999h": 359999996400, "0": 0, "0m": 0, "": None}
BAD_TIMEOUTS = ["-1", "1.5", "05", "5 m", "5M", "1h30m", "1d", "s", "1e3", "9" * 9, "{{a}}", "$(A)"]

_hosts = st.one_of(
    st.from_regex(r"[a-cA-C0-9_]{1,4}([.-][a-c0-9]{1,4}){0,3}\.?", fullmatch=True),
    st.ip_addresses(v=4).map(str),
    st.ip_addresses(v=6).map("[{}]".format),
    st.integers(46, 65).map(lambda length: "h" * length + ".db"),
)
_entries = st.builds(
    "{}{}:{}".format,
    st.sampled_from(["", "", "tcp://"]),
    _hosts,
    st.integers(1, 65535) | st.sampled_from([0, 3306, 65535, 65536]),
)
_entries |= st.builds(
    "{}://{}{}{}".format,
    st.sampled_from(["http", "HTTP", "postgres", "postgresQL", "Redis", "mysql", "tcp"]),
    _hosts,
    st.sampled_from(["", ":1", ":8080"]),
    st.just("") | st.from_regex(r"/[aZ0._/?=-]{0,4}", fullmatch=True),
)
_typos = st.builds(
    lambda entry, at, typo: entry[:at] + typo + entry[at + 1 :],
    _entries,
    st.integers(0, 12),
    st.text(".:-_[]{}$()'\"\\/;|@0Zé\v\N{NO-BREAK SPACE}", max_size=2),
)


def _joined(entries):
    separators = st.text(", \t\r\n", min_size=1, max_size=2)
    return st.lists(st.builds("{}{}".format, entries, separators), max_size=4).map("".join)


ANNOTATIONS = _joined(_entries) | _joined(_entries | _typos)
