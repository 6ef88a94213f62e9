"""The copy of each record in a Lease. Races are tested on a real API server."""

from functools import partial

import pytest

from kubesynth.graph.objects import Ref, Resource
from kubesynth.maintenance.record import RECORD, hold, read_record, release, size
from kubesynth.maintenance.store import read_store
from tests.support.graph_objects import workload
from tests.support.maintenance_plans import InMemoryCluster

API = Ref("shop", "api", "Deployment")


def write(cluster, change, *services):
    store = read_store(cluster, [API])
    return store.write(cluster, API, cluster.get(API), partial(change, services=services), 0)


def holds_if_deleted(cluster):
    return read_store(cluster, []).absent


@pytest.fixture
def cluster():
    cluster = InMemoryCluster(workload("api", replicas=3))
    write(cluster, hold, "a.shop", "b.shop")
    return cluster


def test_the_lease_follows_the_holds_and_goes_with_the_last(cluster):
    assert (size(cluster.get(API)), holds_if_deleted(cluster)) == (0, {API: ["a.shop", "b.shop"]})
    assert size(write(cluster, release, "a.shop")) == 0
    assert holds_if_deleted(cluster) == {API: ["b.shop"]}
    assert size(write(cluster, release, "b.shop")) == 3
    assert list(cluster.objects) == [API]


def test_another_services_startup_writes_nothing(cluster):
    before = dict(cluster.objects)
    write(cluster, release, "other.shop")
    assert all(cluster.objects[ref] is each for ref, each in before.items())


def test_a_rewrite_does_not_lose_the_saved_count(cluster):
    cluster.objects[API] = rewritten = Resource(workload("api", replicas=0))
    assert read_record(read_store(cluster, [API]).recover(rewritten)).saved_size == 3
    assert size(write(cluster, release, "a.shop", "b.shop")) == 3


def test_a_deleted_workloads_lease_loses_only_the_holds_that_end(cluster):
    del cluster.objects[API]
    left = []
    for service in ("other.shop", "a.shop", "b.shop", "b.shop"):
        read_store(cluster, []).release_absent(cluster, API, [service])
        left.append(holds_if_deleted(cluster).get(API))
    assert left == [["a.shop", "b.shop"], ["b.shop"], None, None]


@pytest.mark.parametrize("text", ["{", "", "[]", '{"heldFor": ["other.shop"]}'])
def test_a_deleted_workloads_lease_stays_as_it_is_unless_it_names_the_service(cluster, text):
    del cluster.objects[API]
    [lease] = cluster.objects.values()
    lease = cluster.patch(lease, {"metadata": {"annotations": {RECORD: text}}})
    read_store(cluster, []).release_absent(cluster, API, ["a.shop"])
    assert cluster.get(lease.ref) is lease
