from types import SimpleNamespace

from kubesynth.maintenance import session
from kubesynth.maintenance.startup import start_up
from kubesynth.maintenance.target import Target
from tests.support.maintenance_plans import held, view_of


def test_it_ends_by_naming_what_it_was_asked_for_and_left_at_zero(monkeypatch, capsys):
    view = view_of(
        held("released", None, "db.shop"),
        held("shared", None, "db.shop", "redis.shop"),
        held("excluded", None, "db.shop"),
        held("unrelated", None, "redis.shop"),
    )
    cluster = SimpleNamespace(name="prod", namespace="shop")
    monkeypatch.setattr(session, "load_connection", lambda _: None)
    monkeypatch.setattr(session, "Cluster", lambda _: cluster)
    monkeypatch.setattr(session, "read_view", lambda *_, **__: view)
    monkeypatch.setattr(session.Session, "run", lambda *_: session.Shortfall({}, []))
    target = Target(["db"], None, None, "cluster.local")
    flags = {"dry_run": False, "all_at_once": False, "yes": True, "as_json": False}

    start_up(session.Request(target, exclude=["excluded"], timeout=1, **flags))

    lines = capsys.readouterr().out.splitlines()
    assert sorted(line for line in lines if line.startswith("Still held")) == [
        "Still held: Deployment shop/excluded (for db.shop)",
        "Still held: Deployment shop/shared (for redis.shop)",
    ]
