import pytest

from kubesynth import InputError
from kubesynth.config.load import load_config


@pytest.fixture
def load(write):
    """The options that a file gives, by `cluster.component`."""
    return lambda content: {
        f"{entry.cluster}.{entry.component.key}": entry.member.options
        for entry in load_config(write(content))
    }


@pytest.fixture
def errors(load):
    """A file's errors, each as `line path: message`."""

    def errors(content):
        with pytest.raises(InputError) as caught:
            load(content)
        assert all(p.location.startswith("kubesynth.yaml") for p in caught.value.problems)
        return [str(p).removeprefix("kubesynth.yaml:").strip() for p in caught.value.problems]

    return errors
