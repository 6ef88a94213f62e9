"""Karpenter's charts, its nodes' instance profile, and the way of EC2's events to its queue."""

from kubesynth.addons.spec import Danger
from kubesynth.aws.addons.karpenter import spec
from kubesynth.catalog.karpenter import CONTROLLER, CRDS, NODES
from kubesynth.changes.record import Argument, Record, computed

_NAMES = computed("name", "name_prefix")
_BUS = Argument("event_bus_name", "default")
_EVENTS = Danger("Its events are no longer delivered", "Check that nothing still waits for them.")

CHARTS = {
    CONTROLLER.name: spec.CONTROLLER_RULES,
    CRDS.name: spec.CRD_RULES,
    NODES.name: spec.NODE_RULES,
}
RESOURCES = {
    "aws_iam_instance_profile": Record(
        [*_NAMES, Argument("path", "/")],
        Danger("Instances that have it lose their role", "Check that none still runs."),
    ),
    "aws_sqs_queue": Record(
        [*_NAMES, Argument("fifo_queue", False)],
        Danger("The messages in it are lost", "Check that nothing still reads it."),
    ),
    "aws_sqs_queue_policy": Record(
        ["queue_url"],
        Danger("Other services can no longer send to the queue", "Check that none needs to."),
    ),
    "aws_cloudwatch_event_rule": Record([*_NAMES, _BUS], _EVENTS),
    "aws_cloudwatch_event_target": Record(["rule", _BUS, *computed("target_id")], _EVENTS),
}
