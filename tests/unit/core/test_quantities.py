import pytest
from kubernetes.utils import parse_quantity

from kubesynth.core.quantities import amount_of, unit_slip


@pytest.mark.parametrize(
    "text", ["2", "1.5", ".5", "460m", "5u", "3Gi", "1500M", "1e3", "2E", "+1k"]
)
def test_amounts_agree_with_the_kubernetes_client(text):
    assert amount_of(text) == parse_quantity(text)


@pytest.mark.parametrize("text", ["", "3GB", "3gi", "1K", "3 Gi", "-1", "1e3Mi", None, True])
def test_other_text_is_no_quantity(text):
    assert amount_of(text) is None


def too_few_bytes(quantity):
    return unit_slip("memory", quantity, is_limit=False)


def test_a_wrong_unit_of_memory_gets_the_likely_one():
    assert too_few_bytes("200m") == "200m is only 0.2 bytes; did you mean 200Mi?"
    assert too_few_bytes("4") == "4 is only 4 bytes; did you mean 4Gi?"
    assert too_few_bytes("0.5Mi").endswith("did you mean 0.5Gi?")
    assert too_few_bytes("1M").endswith("did you mean 1Gi?")
    assert [too_few_bytes(text) for text in ("64Mi", "0", "junk")] == [None] * 3
