"""Maintenance plans for a few objects, with no cluster."""

import json

from kubesynth.core.trees import merged
from kubesynth.graph.cluster import Listing, Refused
from kubesynth.graph.live import CustomObjects
from kubesynth.graph.objects import Resource
from kubesynth.maintenance.controllers import Controllers
from kubesynth.maintenance.record import RECORD
from kubesynth.maintenance.shutdown_plan import Choices, plan_shutdown
from kubesynth.maintenance.view import View
from tests.support.graph_objects import graph_of, workload


def view_of(*objects, unread=None):
    """Objects of the group example.com are of kinds that kubesynth doesn't know."""
    custom = CustomObjects()
    for each in map(Resource, objects):
        if each.group == "example.com":
            custom.add(each)
    graph = graph_of(*(each for each in objects if Resource(each).group != "example.com"))
    controllers = Controllers(graph.resources, unread or {}, custom.targets)
    return View(graph, controllers, "prod", custom=custom)


def shutdown(*objects, unread=None, **choices):
    return plan_shutdown(view_of(*objects, unread=unread), ["db.shop"], Choices(**choices))


def held(name, waits, *services, replicas=0):
    record = {"version": 1, "replicas": 2, "heldFor": services, "since": "2026-03-01T02:00:00Z"}
    meta = {"annotations": {RECORD: json.dumps(record)}}
    return workload(name, waits, meta=meta, replicas=replicas)


def with_env(resource, **variables):
    [container] = resource["spec"]["template"]["spec"]["containers"]
    container["env"] = [{"name": name, "value": value} for name, value in variables.items()]
    return resource


def patched(resource, patch):
    """As the API server applies a merge patch, in which null removes a field."""

    def without_nulls(value):
        if not isinstance(value, dict):
            return value
        return {key: without_nulls(item) for key, item in value.items() if item is not None}

    return Resource(without_nulls(merged(resource.data, patch)))


class InMemoryCluster:
    """Stands in for a Cluster's reads and writes, with no other writer and no controllers."""

    def __init__(self, *objects):
        self.objects = {each.ref: each for each in map(Resource, objects)}

    def get(self, ref):
        if ref not in self.objects:
            raise Refused(404, f"{ref} is not found")
        return self.objects[ref]

    def list_all(self, kind, namespace="", selector="", whole_pods=False):
        return Listing(kind, [each for each in self.objects.values() if each.kind == kind], "1")

    def create(self, new):
        return self.objects.setdefault(new.ref, new)

    def patch(self, current, patch):
        self.objects[current.ref] = patched(current, patch)
        return self.objects[current.ref]

    def delete(self, current):
        del self.objects[current.ref]
