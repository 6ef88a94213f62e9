"""What Kubernetes would refuse or regret in a pod's settings is said before the apply."""

import pytest

from kubesynth import Affinity, Resources
from kubesynth.core.options import check_options
from tests.support.affinities import ACCEPTED, REFUSED


def findings(model, raw):
    return [(problem.warning, str(problem)) for problem in check_options(model, raw)[1]]


@pytest.mark.parametrize(
    ("side", "name", "quantity", "advice"),
    [
        ("limits", "memory", "200m", "200m is only 0.2 bytes"),
        ("requests", "memory", "200m", "mean 200Mi?"),
        ("limits", "memory", 512, "512 is only 512 bytes"),
        ("limits", "memory", "2Mi", "give 6Mi or more"),
        ("limits", "ephemeral-storage", "500m", "mean 500Mi?"),
        ("requests", "cpu", 500, "500 whole CPUs; did you mean 500m?"),
        ("requests", "cpu", "100M", "mean 100m?"),
    ],
)
def test_a_slip_of_the_unit_is_an_error_if_no_pod_could_run(side, name, quantity, advice):
    ((warning, text),) = findings(Resources, {side: {name: quantity}})

    assert warning == ((side, name) == ("requests", "memory"))
    assert text.startswith(f"{side}.{name}: ")
    assert advice in text


@pytest.mark.parametrize("memory", ["200Mi", "1G", "0", 134217728, "1e9"])
def test_usual_quantities_pass_in_silence(memory):
    assert findings(Resources, {"limits": {"cpu": "200m", "memory": memory}}) == []


@pytest.mark.parametrize(("affinity", "expected"), REFUSED)
def test_an_affinity_that_kubernetes_refuses_is_an_error_at_its_place(affinity, expected):
    ((warning, text),) = findings(Affinity, affinity)

    assert not warning
    assert expected in text


@pytest.mark.parametrize("affinity", ACCEPTED)
def test_a_sound_affinity_passes(affinity):
    assert findings(Affinity, affinity) == []
