import pytest

from kubesynth.graph.objects import Ref, Resource
from kubesynth.maintenance.diagnosis import Diagnosis, pod_trouble
from tests.support.graph_objects import graph_of, owned_by, service, workload
from tests.support.maintenance_plans import InMemoryCluster

CRASHING = {
    "name": "main",
    "restartCount": 4,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
}
DONE = {"name": "first", "ready": True, "state": {"terminated": {"exitCode": 0}}}
RUNNING = {"name": "wait-for-db-80-1", "state": {"running": {}}}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
PENDING = {"phase": "Pending"}
UNSCHEDULED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


@pytest.mark.parametrize(
    ("status", "trouble"),
    [
        (READY, None),
        (PENDING, "is Pending, on no node"),
        (
            {"conditions": [UNSCHEDULED | {"message": "0/3 nodes:\n no memory"}]},
            "is not scheduled: Unschedulable: 0/3 nodes: no memory",
        ),
        (
            {"initContainerStatuses": [DONE, RUNNING], "containerStatuses": [CRASHING]},
            "is held up by init container wait-for-db-80-1, which is still running",
        ),
        (
            {"initContainerStatuses": [DONE], "containerStatuses": [CRASHING]},
            "is held up by container main, which waits: CrashLoopBackOff "
            "(last exit: OOMKilled, status 137; 4 restarts)",
        ),
    ],
)
def test_a_pods_trouble(status, trouble):
    assert pod_trouble(Resource(workload("a", kind="Pod") | {"status": status})) == trouble


def pod(name, status):
    meta = owned_by("StatefulSet", "db")
    return workload(name, kind="Pod", app="db", meta=meta) | {"status": status}


def diagnosis(*pods, conditions=()):
    database = workload("db", kind="StatefulSet") | {"status": {"conditions": list(conditions)}}
    return Diagnosis(InMemoryCluster(database, *pods), graph_of(database, service("db")))


def test_a_workloads_pods_are_grouped_by_their_trouble_and_with_no_pod_it_says_why():
    ref = Ref("shop", "db", "StatefulSet")
    pods = pod("db-0", PENDING), pod("db-1", READY), pod("db-2", PENDING)
    assert diagnosis(*pods).of_workload(ref) == "\n    pod db-0 (and 1 more) is Pending, on no node"
    assert "kubectl -n shop describe statefulset db" in diagnosis().of_workload(ref)
    quota = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
    assert "can't be made: exceeded quota" in diagnosis(conditions=[quota]).of_workload(ref)


def test_a_service_is_unserved_only_with_no_ready_pod():
    assert "no pod matches" in diagnosis().of_service("db.shop")
    assert "pod db-0 is Pending" in diagnosis(pod("db-0", PENDING)).of_service("db.shop")
    assert diagnosis(pod("db-0", PENDING), pod("db-1", READY)).of_service("db.shop") is None
