"""Puts workloads and Services in the place of objects that a controller will turn into them."""

from collections.abc import Iterator, Sequence

from kubesynth.core.trees import dig_text
from kubesynth.graph.findings import NOT_INSPECTED, Finding, note, some_of
from kubesynth.graph.manifests import Manifests
from kubesynth.graph.mentions import mentions_annotation
from kubesynth.graph.objects import Ref, Resource
from kubesynth.graph.repository import cloudnative_pg
from kubesynth.graph.repository.releases import Releases
from kubesynth.graph.services import is_service
from kubesynth.graph.workloads import pod_template_path

# Policies and definitions name the annotation and make no pod.
_RULE_GROUPS = ("kyverno.io", "admissionregistration.k8s.io", "apiextensions.k8s.io")
# What these hide is reported where they are followed.
_FOLLOWED_KINDS = ("Kustomization", "Application", "ApplicationSet")


def with_stand_ins(resources: Sequence[Resource]) -> Manifests:
    found = Manifests()
    releases = Releases(resources)
    services = {each.ref for each in resources if is_service(each)}
    for resource in resources:
        made = cloudnative_pg.stand_ins(resource) or releases.stand_ins(resource, found.findings)
        if made:
            found.resources += [m for m in made if not (is_service(m) and m.ref in services)]
        else:
            found.resources.append(resource)
            found.findings += _unread_waits(resource)
    if releases.unrendered:
        names = some_of(list(dict.fromkeys(releases.unrendered)))
        found.findings.append(note(f"read the values, but not the charts, of {names}"))
    return found


def _unread_waits(resource: Resource) -> Iterator[Finding]:
    """A custom kind may pass a wait on to its pods from any place."""
    if "." not in resource.group or resource.group.endswith(_RULE_GROUPS):
        return
    if resource.kind in _FOLLOWED_KINDS or pod_template_path(resource) is not None:
        return
    if mentions_annotation({k: v for k, v in resource.data.items() if k != "metadata"}):
        ref = Ref(resource.namespace, dig_text(resource.data, "metadata", "name"), resource.kind)
        message = "has a wait, but the pods of this kind are unknown; check the cluster with --live"
        yield Finding(NOT_INSPECTED, ref, message, resource.location)
