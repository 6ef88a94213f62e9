import json
import tarfile
import tomllib

import pytest

from kubesynth._runtime.provider_archive import ProviderArchive
from kubesynth._runtime.provider_loading import RELEASES, ProviderPackage, installed
from kubesynth.errors import OperationError
from tests.support import ROOT


def without_prose(entry):
    return {key: value for key, value in entry.items() if key not in ("docs", "locationInModule")}


def test_the_patches_fit_every_provider_that_is_pinned():
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    fitted = {f"cdktf-cdktf-provider-{name}=={version}" for name, version in RELEASES.items()}
    assert {pin for pin in pins if "-provider-" in pin} == fitted, "list it in RELEASES"


@pytest.mark.parametrize("provider", ["helm", "kubernetes", "random"])
def test_the_resources_add_up_to_the_whole_package(provider):
    package = installed(f"cdktf_cdktf_provider_{provider}")
    archive = ProviderArchive(package.tarball)
    types, scripts = {}, 0
    for name in reversed(package.resources()):
        resource = json.loads(archive.extract(name.replace("_", "")))
        types |= resource["types"]
        scripts += len(resource["files"])
    with tarfile.open(package.tarball) as tar:
        assert types == json.load(tar.extractfile(tar.next()), object_hook=without_prose)["types"]
        assert scripts == sum(
            name.endswith(".js") and name.count("/") > 2 for name in tar.getnames()
        )
    assert archive.extract("nosuchresource") == b"null"


def test_a_tarball_that_is_cut_short_is_one_line(tmp_path):
    whole = installed("cdktf_cdktf_provider_helm").tarball.read_bytes()
    package = ProviderPackage("helm", tmp_path)
    package.tarball.parent.mkdir()
    package.tarball.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(OperationError, match=r"^can't read .*; install that package again$"):
        package.extract("not_in_the_cache")
