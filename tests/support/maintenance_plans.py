"""Maintenance plans for a few objects, with no cluster."""

import json

from kubesynth.maintenance.controllers import Controllers
from kubesynth.maintenance.record import RECORD
from kubesynth.maintenance.shutdown import Choices, plan_shutdown
from kubesynth.maintenance.view import View
from tests.support.graph_objects import graph_of, workload


def view_of(*objects, unread=None):
    graph = graph_of(*objects)
    return View(graph, Controllers(graph.resources, unread or {}), "prod")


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
