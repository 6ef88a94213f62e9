import pytest

from kubesynth.terraform.references import is_fixed, refers_to


@pytest.mark.parametrize(
    ("value", "expected"), [("v1", True), ("v${var.a}", False), (None, False), (["v1"], False)]
)
def test_only_text_with_no_expression_is_fixed(value, expected):
    assert is_fixed(value) == expected


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"a": [{"b": "x-${aws_vpc.main.id}"}]}, True),
        ({"depends_on": ["aws_vpc.main"]}, True),
        ({"a": "${aws_vpc.main_2.id}"}, False),
        ({"a": "${data.aws_vpc.main.id}"}, False),
        ({"//": {"path": "aws_vpc.main"}}, False),
    ],
)
def test_a_block_refers_only_to_a_whole_address(block, expected):
    assert refers_to(block, "aws_vpc.main") == expected
