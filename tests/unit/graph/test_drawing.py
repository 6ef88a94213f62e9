import json
import re

import pytest

from kubesynth.errors import InputError
from tests.support.deps_reports import codes, report_of, served, waits
from tests.support.graph_objects import service, workload

SHOP = [
    *served("pg", namespace="data"),
    service("pg-rw", "data", selector={"app": "pg"}),
    *served("cache", namespace="data"),
    *served("api", "pg.data:80,cache.data:80"),
    workload("web", "api:80"),
    workload("admin", "api:80,gone:80"),
    workload("blog", "pg-rw.data:80,cache.data:80", namespace="blog"),
]


def test_no_branch_is_drawn_twice():
    assert report_of(*SHOP, only_namespaces=["shop"]).as_tree().splitlines() == [
        "Deployment shop/admin",
        "├── api:80 -> Deployment shop/api",
        "│   ├── pg.data:80 -> Deployment data/pg",
        "│   └── cache.data:80 -> Deployment data/cache",
        "└── gone:80 -> gone.shop (unknown Service)",
        "Deployment shop/web",
        "└── api:80 -> Deployment shop/api (see above)",
    ]


@pytest.mark.parametrize("question", [{}, {"dependents_of": "w1500.shop"}])
def test_a_long_chain_is_printed_whole_in_short_lines(question):
    chain = [made for n in range(1500) for made in served(f"w{n}", f"w{n + 1}:80")]
    lines = report_of(*chain, *served("w1500"), **question).as_tree().splitlines()
    assert sum("└──" in line for line in lines) == 1500
    assert max(map(len, lines)) < 100
    assert lines[11] in lines[10] and lines[10].endswith("(see below)")


@pytest.mark.parametrize("name", ["pg", "pg.data", "data/pg", "svc/pg.data", "tcp://PG.data:80"])
def test_who_depends_on_a_service_includes_other_ways_to_its_pods(name):
    assert report_of(*SHOP, dependents_of=name).as_tree().splitlines() == [
        "pg.data",
        "├── Deployment blog/blog waits for pg-rw.data:80",
        "└── Deployment shop/api waits for pg.data:80",
        "    ├── Deployment shop/admin waits for api:80",
        "    └── Deployment shop/web waits for api:80",
    ]


def test_who_depends_on_a_workload_a_missing_service_or_nothing():
    assert list(waits(report_of(*SHOP, dependents_of="deployment/cache"))) == [
        "blog/blog",
        "shop/admin",
        "shop/api",
        "shop/web",
    ]
    assert list(waits(report_of(*SHOP, dependents_of="gone.shop"))) == ["shop/admin"]
    assert report_of(*SHOP, dependents_of="web").as_tree().startswith("Nothing waits for Deploy")


@pytest.mark.parametrize(
    ("question", "fix"),
    [({"dependents_of": "pg.dta"}, "pg.data"), ({"only_namespaces": ["shopp"]}, "shop")],
)
def test_a_mistyped_filter_does_not_pass_for_an_empty_graph(question, fix):
    with pytest.raises(InputError, match=f"did you mean {fix}"):
        report_of(*SHOP, **question)


@pytest.mark.parametrize("name", ["deploy/web", "deployment/shop/web", "Deployment shop/web"])
def test_a_workload_is_named_as_for_maintenance(name):
    assert report_of(*SHOP, dependents_of=name).as_tree().endswith("for Deployment shop/web.")


def test_a_login_in_a_filter_is_not_repeated():
    with pytest.raises(InputError, match="give only the host") as caught:
        report_of(*SHOP, dependents_of="postgres://me:hunter2@pg.data:80")
    assert "hunter2" not in str(caught.value)


def test_a_filter_keeps_the_findings_of_its_part():
    cycle = [*served("a", "b.blog:80", "data"), *served("b", "a.data:80", "blog")]
    assert codes(report_of(*SHOP, *cycle, only_namespaces=["data"])) == ["cycle"]
    assert codes(report_of(*SHOP, *cycle, only_namespaces=["shop"])) == ["unknown-service"]


def test_mermaid_has_a_box_for_each_namespace_and_no_label_twice():
    chart = report_of(*SHOP).as_mermaid()
    assert re.findall(r'subgraph \w+\["(\w+)"', chart) == ["blog", "data", "shop"]
    labels = re.findall('"(.*)"', chart.partition('["blog"]')[2])
    assert len(labels) == len(set(labels))
    assert len(set(re.findall(r"\w+ --> \w+", chart))) == chart.count("-->") == 7


def test_a_crowded_chart_colours_the_arrows_between_namespaces():
    clients = (workload(f"w{n:02}", "db.data:80" if n else "w01:80") for n in range(31))
    chart = report_of(*served("db", namespace="data"), service("w01"), *clients).as_mermaid()
    assert (chart.count(" --> "), chart.count(" -------> n0")) == (1, 30)
    assert f"linkStyle {','.join(map(str, range(1, 31)))} stroke:#0072b2\n  style n0 " in chart


def test_a_chart_that_mermaid_would_refuse_gets_a_note():
    report = report_of(*served("db"), *(workload(f"w{n}", "db:80") for n in range(501)))
    report.as_mermaid()
    assert "--only-namespace" in str(report.findings[0])


def test_names_stay_text_in_every_format():
    name = 'a"]<b>\x1b[2J\x9b\u202e\nerror: forged'
    report = report_of(workload(name, "[::1]:80,gone:1", namespace=f"n{name}"))
    printed = [report.as_tree(), report.as_json(), report.as_mermaid(), *map(str, report.findings)]
    for line in "\n".join(printed).split("\n"):
        assert line.isprintable() and not line.startswith("error")
    assert '["a#34;#93;#60;b#62;#27;' in report.as_mermaid()
    assert json.loads(report.as_json())["workloads"][0]["name"] == name
