"""What a first run extracts is all that a provider's package holds."""

import json
import tarfile

import pytest

from kubesynth._runtime.provider_archive import ProviderArchive
from kubesynth._runtime.provider_loading import installed


def without_prose(entry):
    return {key: value for key, value in entry.items() if key not in ("docs", "locationInModule")}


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
