"""The providers' packages are the releases that the patches fit, and whole."""

import tomllib

import pytest

from kubesynth._runtime.provider_loading import RELEASES, ProviderPackage, installed
from kubesynth.errors import OperationError
from tests.support import ROOT


def test_the_patches_fit_every_provider_that_is_pinned():
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    fitted = {f"cdktf-cdktf-provider-{name}=={version}" for name, version in RELEASES.items()}
    assert {pin for pin in pins if "-provider-" in pin} == fitted, "list it in RELEASES"


def test_a_tarball_that_is_cut_short_is_one_line(tmp_path):
    whole = installed("cdktf_cdktf_provider_helm").tarball.read_bytes()
    package = ProviderPackage("helm", tmp_path)
    package.tarball.parent.mkdir()
    package.tarball.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(OperationError, match=r"^can't read .*; install that package again$"):
        package.extract("not_in_the_cache")
