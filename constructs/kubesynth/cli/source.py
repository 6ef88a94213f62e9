"""Turns what the user points a command at, an app or a config file, into output."""

import runpy
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from kubesynth.config.project import load_project, loaded_files
from kubesynth.core.file_names import APP, CONFIG, no_project
from kubesynth.core.terminal import unguarded_streams
from kubesynth.core.text_files import reading
from kubesynth.errors import InputError, KubesynthError, Problem, warn
from kubesynth.output.files import Output
from kubesynth.project import capture_output, captured_project

if TYPE_CHECKING:
    from kubesynth.core.links import Member


def find_source(path: Path | None) -> Path:
    folder = path or Path()
    with reading(folder):
        if path is not None and not path.is_dir():
            if not path.exists():
                raise InputError(f"{path}: no such file; give a .py app or a config file")
            return path
        for name in (APP, CONFIG):
            if (folder / name).is_file():
                return folder / name
    raise InputError(no_project(folder))


def render_source(path: Path | None) -> Output:
    source = find_source(path)
    if source.suffix != ".py":
        return load_project(source).render()
    output = _run_app(source)
    config = source.with_name(CONFIG)
    if source != path and config.is_file() and config.resolve() not in loaded_files:
        warn(
            f"{source} is used, so the clusters of {config} are left out; start the app with "
            f'`project = load_project("{CONFIG}")` to have both, or name the file to use'
        )
    return output


def members_of(path: Path | None) -> "list[Member]":
    """Each component with its options. A config file's need no Node.js."""
    from kubesynth.config.load import load_config

    if (source := find_source(path)).suffix != ".py":
        return [entry.member for entry in load_config(source)]
    render_source(path)
    members = captured_project().members
    return [*(member for kind in members.of_kind.values() for member in kind), *members.parts]


def _run_app(app: Path) -> Output:
    argv, search_path = sys.argv, sys.path[:]
    sys.argv = [str(app)]
    sys.path.insert(0, str(app.resolve().parent))
    try:
        with capture_output() as outputs, unguarded_streams():
            runpy.run_path(str(app), run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
    except KubesynthError:
        raise
    except Exception as error:
        raise InputError([_crash(app, error)]) from None
    finally:
        sys.argv, sys.path[:] = argv, search_path
    if not outputs:
        raise InputError(f"{app}: it synthesized nothing; end it with `project.synth()`")
    return outputs[-1]


def _crash(app: Path, error: Exception) -> Problem:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(app)]
    if isinstance(error, SyntaxError) and not lines:
        return Problem((), f"SyntaxError: {error.msg}", f"{app}:{error.lineno}")
    message = f"{type(error).__name__}: {error}; `python {app}` shows the whole traceback"
    return Problem((), message, f"{app}:{lines[-1]}" if lines else str(app))
