"""When shutdown and startup are done with a workload."""

import pytest

from kubesynth.errors import OperationError
from kubesynth.graph.cluster import Listing
from kubesynth.graph.objects import Ref, Resource
from kubesynth.maintenance.plan import Step
from kubesynth.maintenance.runner import Started, Stopped
from kubesynth.maintenance.tracker import Tracker
from tests.support.graph_objects import owned_by, workload
from tests.support.maintenance_plans import held

STOPPED = Stopped({}, allow_rollouts=False, threats={})
STARTED = Started({Ref("shop", "a", "Deployment"): Step("", ["db.shop"], (0, 2))}, ["db.shop"])
JOB = workload("a-1", kind="Job", meta=owned_by("CronJob", "a"))
POD = workload("a-0", kind="Pod", meta=owned_by("StatefulSet", "a"))


def with_status(resource, **status):
    resource["metadata"] |= {"generation": 2, "resourceVersion": "1"}
    return Resource(resource | {"status": {"observedGeneration": 2, **status}})


def state(goal, kind, *resources):
    tracker = Tracker([Listing(kind, list(resources), "1")], lambda _: None)
    return tuple(goal.state(Ref("shop", "a", kind), tracker))


@pytest.mark.parametrize(
    ("kind", "spec", "status", "others", "expected"),
    [
        ("Deployment", {"replicas": 0}, {}, [], ("stopped", True)),
        ("Deployment", {"replicas": 0}, {"replicas": 2}, [], ("2 pods left", False)),
        ("StatefulSet", {"replicas": 0}, {}, [POD], ("1 pod left", False)),
        ("CronJob", {"suspend": True}, {}, [], ("suspended", True)),
        ("CronJob", {"suspend": True}, {}, [JOB], ("1 Job still running", False)),
    ],
)
def test_a_workload_is_stopped_once_nothing_of_it_runs(kind, spec, status, others, expected):
    resource = with_status(workload("a", kind=kind, **spec), **status)
    assert state(STOPPED, kind, resource, *map(with_status, others)) == expected


@pytest.mark.parametrize(("ready", "is_done"), [(1, False), (2, True), (3, True)])
def test_a_workload_is_started_once_all_its_pods_are_ready(ready, is_done):
    resource = with_status(workload("a", replicas=2), readyReplicas=ready)
    assert state(STARTED, "Deployment", resource) == (f"{ready}/2 ready", is_done)


@pytest.mark.parametrize(("goal", "count"), [(STOPPED, 0), (STARTED, 2)])
def test_neither_trusts_an_old_status_or_waits_for_what_is_deleted(goal, count):
    old = with_status(workload("a", replicas=count), readyReplicas=count, observedGeneration=1)
    assert state(goal, "Deployment", old) == ("waiting for its controller", False)
    assert state(goal, "Deployment") == ("deleted", True)


@pytest.mark.parametrize(
    ("goal", "resource", "words"),
    [
        (STOPPED, workload("a", replicas=1), "started it again"),
        (STARTED, held("a", None, "db.shop"), "held it again"),
        (STARTED, workload("a", replicas=0), "record has been removed"),
    ],
)
def test_neither_waits_for_what_someone_has_undone(goal, resource, words):
    with pytest.raises(OperationError, match=words):
        state(goal, "Deployment", with_status(resource))
