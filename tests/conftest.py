import gc
import os
import resource
import signal
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

# No test may find the user's own cluster or cloud account.
for name in list(os.environ):
    if name.startswith(("AWS_", "ENV0_", "GOOGLE_", "HCLOUD_", "TF_", "CDKTF_", "CDK8S_")):
        del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    CHECKPOINT_DISABLE="1",
    KUBECONFIG=os.devnull,
    PATH=os.pathsep.join(
        [str(Path(sys.executable).parent), str(ROOT / ".tools/node/bin"), os.environ["PATH"]]
    ),
)

# A background job ignores Ctrl-C and passes that on, but tests interrupt their commands.
signal.signal(signal.SIGINT, signal.default_int_handler)

# An ordinary user starts with 1,024 open files, which one worker's servers and clients can pass.
_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
if most_files != resource.RLIM_INFINITY:
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))

# As the command does. jsii keeps every object, so each sweep would take longer and free nothing.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support", "tests.rig")

import kubesynth  # noqa: E402, F401  Before any test imports a provider, so that it loads lazily.


def pytest_collection_finish():
    """What is imported by now lives to the end, and Hypothesis and pytest would sweep it often."""
    gc.freeze()


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Saves text or bytes in the current folder, which is empty, so that errors are short."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="kubesynth.yaml"):
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        Path(name).write_bytes(data)
        return Path(name)

    return write
