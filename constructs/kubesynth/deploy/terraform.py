"""Runs Terraform or OpenTofu in one stack's folder, and never abandons a run."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kubesynth._runtime.folders import new_scratch_folder
from kubesynth.changes.documents import Stack, read_stack
from kubesynth.changes.trees import at, canonical, entries
from kubesynth.errors import InputError, OperationError
from kubesynth.output.files import TERRAFORM_DIR, ListedStack, Output, read_file
from kubesynth.output.replacing import locked, signals_held
from kubesynth.terraform.blocks import own_variable

# With these, a provider would reach another cluster than the one that its stack names.
_OTHER_CLUSTER = re.compile(r"KUBE_(?!PROXY_URL$).*|HELM_KUBE.*|KUBERNETES_MASTER")
_NAMES_A_CLUSTER = ("host", "config_path", "config_paths", "config_context")
_LOCK_FILE = ".terraform.lock.hcl"
_LOCKED = re.compile(r'^provider "[^"/]+/([^"]+)" \{\n.*?^\}\n', re.MULTILINE | re.DOTALL)
_signals: ContextVar[list[int] | None] = ContextVar("signals", default=None)

Event = dict[str, Any]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def find_program() -> str:
    chosen = os.environ.get("TERRAFORM_BINARY_NAME")
    for name in [chosen] if chosen else ["terraform", "tofu"]:
        if path := shutil.which(name):
            return str(Path(path).absolute())
    if chosen:
        raise InputError(f"TERRAFORM_BINARY_NAME is {chosen!r}, and there is no such program")
    raise InputError(
        "neither terraform nor tofu is on PATH; install one, or name it in TERRAFORM_BINARY_NAME"
    )


@contextmanager
def stopping_gently() -> Iterator[list[int]]:
    """Ctrl-C stops each Terraform that runs in the block, and kubesynth only after it."""
    with ExitStack() as held:
        if (signals := _signals.get()) is None:
            signals = held.enter_context(signals_held())
            held.callback(_signals.reset, _signals.set(signals))
        yield signals


class Terraform:
    def __init__(self, program: str, listed: ListedStack, output: Output, root: Path) -> None:
        self.program, self.name, self.depends_on = program, listed.name, listed.depends_on
        self.folder = root / listed.folder
        self._cache = root.absolute() / TERRAFORM_DIR / ".terraform" / "providers"
        self._path = f"{listed.folder}/cdk.tf.json"
        self.file = output[self._path]

    def stack(self) -> Stack:
        """Parsed anew each time, since a fleet's stacks would fill the memory."""
        return read_stack(self.file.text, self._path)

    @cached_property
    def providers(self) -> dict[str, Any]:
        blocks = self.stack().blocks.items()
        return {a.removeprefix("provider."): b for a, b in blocks if a.startswith("provider.")}

    @property
    def clusters(self) -> list[Any]:
        """The settings of each provider that reaches a Kubernetes cluster."""
        return [
            at(body, "kubernetes") or body
            for name, body in self.providers.items()
            if name.partition(".")[0] in ("kubernetes", "helm")
        ]

    @cached_property
    def env(self) -> dict[str, str]:
        env = {"TF_PLUGIN_CACHE_DIR": str(self._cache), **os.environ}
        env |= {"TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "CHECKPOINT_DISABLE": "1"}
        env["TF_FORCE_LOCAL_BACKEND"] = "1"  # A backend that plans remotely saves no plan.
        env.pop("TF_DATA_DIR", None)  # All stacks would share it, and so one backend.
        own = own_variable("", self.name)
        env |= {k.removesuffix(own): v for k, v in env.items() if k.endswith(own)}
        if any(at(cluster, key) for cluster in self.clusters for key in _NAMES_A_CLUSTER):
            return {name: env[name] for name in env if not _OTHER_CLUSTER.fullmatch(name)}
        return env

    @property
    def _stamp(self) -> Path:
        return self.folder / self.env.get("TF_DATA_DIR", ".terraform") / "kubesynth-init"

    def init(self, others: Sequence["Terraform"]) -> Result:
        """Unless nothing that it reads has changed. Two at once would damage the cache."""
        if read_file(self._stamp) == self._init_inputs():
            return Result(0, "", "")
        cache = Path(self.env["TF_PLUGIN_CACHE_DIR"])
        cache.mkdir(parents=True, exist_ok=True)
        with locked(cache):
            self._borrow_locks(others)
            result = self.run("init", "-no-color")
        if not result.status:
            self._stamp.parent.mkdir(exist_ok=True)
            self._stamp.write_text(self._init_inputs())
        return result

    def forget_init(self) -> None:
        self._stamp.unlink(missing_ok=True)

    def _init_inputs(self) -> str:
        blocks = self.stack().blocks
        inputs = [self.program, str(self._cache), sorted({a.partition("_")[0] for a in blocks})]
        inputs += [canonical(blocks[a]) for a in blocks if a.startswith(("terraform", "module."))]
        files = {
            *self.folder.glob("*.tf"),
            *self.folder.glob("*.tf.json"),
            self.folder / _LOCK_FILE,
        }
        inputs += [read_file(file) or "" for file in sorted(files) if file.name != "cdk.tf.json"]
        return hashlib.sha256(canonical(inputs).encode()).hexdigest()

    def _borrow_locks(self, others: Sequence["Terraform"]) -> None:
        """Without a provider's checksums, Terraform downloads it again, over the cached copy."""
        if (self.folder / _LOCK_FILE).exists():
            return
        borrowed: dict[str, str] = {}
        for other in others:
            for block in _LOCKED.finditer(read_file(other.folder / _LOCK_FILE) or ""):
                if (wanted := self._versions.get(block[1])) == other._versions.get(block[1]):
                    borrowed |= {block[1]: block[0]} if wanted else {}
        if borrowed:
            (self.folder / _LOCK_FILE).write_text("\n".join(borrowed.values()))

    @cached_property
    def _versions(self) -> dict[str, Any]:
        """Each provider's constraint, by its source. A module may add others."""
        blocks = self.stack().blocks
        if any(address.startswith("module.") for address in blocks):
            return {}
        required = entries(at(blocks.get("terraform"), "required_providers"))
        return {str(at(body, "source")): at(body, "version") for _, body in required}

    def keep_state_private(self) -> None:
        """It holds secrets, and Terraform would make a local one readable to every user."""
        if path := at(self.stack().blocks.get("terraform"), "backend.local.path"):
            state = self.folder / path
            with suppress(OSError):  # There may be no backup, or it may be another user's.
                state.touch(0o600)
                for file in (state, state.with_name(f"{state.name}.backup")):
                    file.chmod(0o600)

    def state(self) -> Any:
        result = self.run("state", "pull")
        if result.status:
            raise OperationError(f"{self.name}: its state can't be read: {result.err.strip()}")
        return json.loads(result.out or "{}")

    def run(
        self, *arguments: str, stdin: str = "", on_event: Callable[[Event], None] | None = None
    ) -> Result:
        """A second signal would make Terraform quit with its state unsaved, so it gets one."""
        with stopping_gently() as signals, ExitStack() as stack:
            if signals:
                return Result(128 + signals[0], "", "it was interrupted")
            folder = new_scratch_folder()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            (folder / "in").write_text(stdin, encoding="utf-8")
            # Files, since a pipe would kill Terraform if kubesynth died.
            process = subprocess.Popen(
                [self.program, *arguments],
                cwd=self.folder,
                env=self.env,
                stdin=stack.enter_context((folder / "in").open("rb")),
                stdout=stack.enter_context((folder / "out").open("wb")),
                stderr=stack.enter_context((folder / "err").open("wb")),
                start_new_session=True,  # Or the terminal would send it each Ctrl-C too.
            )
            out, err = (stack.enter_context((folder / n).open("rb")) for n in ("out", "err"))
            text, seen, is_stopping = b"", 0, False
            try:
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
                    has_ended = process.returncode is not None
                    text += out.read()
                    if on_event and (end := text.rfind(b"\n")) >= seen:
                        for event in events_in(text[seen:end].decode(errors="replace")):
                            on_event(event)
                        seen = end + 1
                    if has_ended:
                        break
                    if signals and not is_stopping:
                        is_stopping = _interrupt(process)
                        print(f"{self.name}: waiting for Terraform to stop", file=sys.stderr)
            finally:
                if not is_stopping:
                    _interrupt(process)
                process.wait()
            texts = (data.decode(errors="replace") for data in (text, err.read()))
            return Result(process.returncode, *texts)


def _interrupt(process: subprocess.Popen[bytes]) -> bool:
    if sys.platform != "win32":  # There the console has sent it.
        process.send_signal(signal.SIGINT)
    return True


def events_in(text: str) -> Iterator[Event]:
    """What a command prints with -json. Other lines may come between."""
    for line in text.split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event
