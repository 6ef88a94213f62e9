import json
from types import SimpleNamespace

import pytest

from kubesynth.errors import OperationError
from kubesynth.maintenance import status
from kubesynth.maintenance.record import RECORD
from kubesynth.maintenance.target import Target
from tests.support.graph_objects import workload
from tests.support.maintenance_plans import held, view_of

DAMAGED = {"annotations": {RECORD: "{"}}


@pytest.fixture
def show(monkeypatch, capsys):
    def show(hosts, *objects):
        monkeypatch.setattr(status, "load_connection", lambda _: None)
        monkeypatch.setattr(status, "Cluster", lambda _: SimpleNamespace(namespace="shop"))
        monkeypatch.setattr(status, "read_view", lambda *_, **__: view_of(*objects))
        target = Target(hosts, None, None, "cluster.local")
        status.show_status(target, as_json=True, strict=False, accept=[])
        return [each["name"] for each in json.loads(capsys.readouterr().out)["workloads"]]

    return show


def test_a_named_service_shows_only_what_is_held_for_it(show):
    objects = held("a", None, "db.shop"), held("b", "db:80", "redis.shop")
    assert show([], *objects) == ["a", "b"]
    assert show(["db"], *objects, workload("c", meta=DAMAGED)) == ["a"]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (workload("b", "db:80", meta=DAMAGED, replicas=0), "a record can't be read"),
        (workload("b", "db:80"), "still running"),
        (held("b", "db:80", "db.shop", replicas=1), "started while held"),
    ],
)
def test_it_fails_while_a_client_may_be_at_work(show, other, words):
    with pytest.raises(OperationError, match=words):
        show(["db"], held("a", "db:80", "db.shop"), other)
