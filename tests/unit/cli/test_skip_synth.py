"""`--skip-synth` needs the whole output, and something to compare it with."""

import pytest

from kubesynth import InputError
from kubesynth.cli.diff import diff
from kubesynth.cli.synth import stacks
from kubesynth.output.files import INDEX
from kubesynth.output.writing import destinations, write_output
from tests.support.diff_outputs import STACK, logs


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (STACK, None, "cdk.tf.json is missing"),
        (f"cdktf.out/{INDEX}", None, f"{INDEX} is missing"),
        ("cdktf.out/manifest.json", "<<<<<<< HEAD", "manifest.json is damaged"),
        ("cdktf.out/manifest.json", '{"stacks": {"prod": {}}}', "manifest.json is damaged"),
    ],
)
def test_output_that_is_not_whole_is_refused(path, text, message, tmp_path):
    with pytest.raises(InputError, match="there is no output in"):
        stacks(out=tmp_path, skip_synth=True)
    write_output(logs(), destinations(tmp_path))
    (tmp_path / path).write_text(text) if text else (tmp_path / path).unlink()
    with pytest.raises(InputError, match=message):
        stacks(out=tmp_path, skip_synth=True)


def test_diff_does_not_compare_the_output_with_itself():
    with pytest.raises(InputError, match="also give --base"):
        diff(skip_synth=True)
