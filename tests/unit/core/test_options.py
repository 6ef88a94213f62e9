from typing import Annotated, Literal

import pytest
from pydantic import Field

from kubesynth.core.options import Options, any_spelling, check_options, rule
from kubesynth.core.versions import KubernetesVersion
from kubesynth.errors import InputError, Problem


class Disk(Options):
    size: int = Field(ge=1)


class Machine(Options):
    low: int = 1
    high: int = 3
    kind: Annotated[Literal["SPOT", "ON_DEMAND"], any_spelling()] = "SPOT"
    disks: list[Disk] = Field(default_factory=list)
    port: int | list[int] = 1
    token: str = ""

    @rule
    def ordered(self):
        if self.low > self.high:
            yield Problem(("low",), f"{self.low} is above high ({self.high}); raise high")

    @rule
    def small(self):
        if self.high > 100:
            yield Problem(("high",), "is costly", warning=True)


def errors(**raw):
    options, problems = check_options(Machine, raw)
    assert options is None
    return sorted(str(problem.under("m")) for problem in problems if not problem.warning)


def test_every_mistake_is_reported_with_place_value_and_fix():
    assert errors(low=5, kind="cheap", disks=[{"size": 0}, {"sise": 1}], hihg=2) == [
        "m.disks[0].size: 0 is too small; use 1 or more",
        "m.disks[1].sise: unknown option 'sise'; did you mean 'size'?",
        "m.disks[1].size: is required; add it",
        "m.hihg: unknown option 'hihg'; did you mean 'high'?",
        "m.kind: 'cheap' is not a choice here; use 'SPOT' or 'ON_DEMAND'",
        "m.low: 5 is above high (3); raise high",
    ]


def test_a_rule_does_not_compare_against_the_default_of_a_bad_option():
    assert errors(low=5, high="many") == ["m.high: 'many' is not a whole number; give one"]


@pytest.mark.parametrize("raw", [{}, {"high": "many"}])
def test_a_rules_own_mistake_is_not_swallowed(raw):
    class Faulty(Machine):
        @rule
        def misspelt(self):
            yield from self.disk

    with pytest.raises(AttributeError, match="disk"):
        check_options(Faulty, raw)


def test_a_union_gives_one_error():
    assert errors(port="x") == ["m.port: 'x' is not a whole number; give one"]
    assert errors(port=[1, "x"]) == ["m.port[1]: 'x' is not a whole number; give one"]


def test_a_secret_is_not_repeated():
    assert errors(token=123456) == ["m.token: this value is not text; give text, in quotes"]


@pytest.mark.parametrize("text", ["https://bob:canary@proxy:3128", "db:\n  password: canary"])
def test_text_that_holds_a_secret_is_not_repeated_under_any_option(text):
    assert errors(disks=text) == ["m.disks: this value is not a list; put it in [ ]"]


def test_a_warning_does_not_fail():
    options, problems = check_options(Machine, {"high": 101})
    assert (options.high, problems) == (101, [Problem(("high",), "is costly", warning=True)])


def test_choices_forgive_case_and_dashes():
    assert Machine(kind="on-demand").kind == "ON_DEMAND"


def test_options_built_by_hand_fail_with_our_errors():
    with pytest.raises(InputError, match=r"Disk\.size: 0 is too small"):
        Disk(size=0)


@pytest.mark.parametrize("pasted", ["1.30", "v1.30.4", "1.30.4+k3s1", " 1.30.2-eks-1552ad0\n"])
def test_versions_are_taken_as_pasted(pasted):
    assert KubernetesVersion.parse(pasted) == (1, 30)


def test_versions_compare_by_number():
    assert KubernetesVersion.parse("1.9") < KubernetesVersion.parse(1.16)


@pytest.mark.parametrize(
    ("value", "message"),
    [(1.30, "could be 1.3 or 1.30"), ("latest", "not a Kubernetes"), (True, "not a Kubernetes")],
)
def test_an_unclear_version_is_refused(value, message):
    with pytest.raises(ValueError, match=message):
        KubernetesVersion.parse(value)
