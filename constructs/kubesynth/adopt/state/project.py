"""Writes the project of an adoption, with its states: all of it or nothing."""

from pathlib import Path

from kubesynth.adopt.state.config_text import config_text
from kubesynth.adopt.state.new_state import state_file_name, state_text
from kubesynth.adopt.state.reading import State
from kubesynth.adopt.state.takeover import Takeover
from kubesynth.config.starter import project_files, write_project
from kubesynth.core.file_names import CONFIG


def write_adoption(folder: Path, takeovers: list[Takeover], state: State) -> list[Path]:
    """Returns the files that it created."""
    files = project_files(False, None)
    editor_line = files[CONFIG].splitlines(keepends=True)[0]
    files[CONFIG] = editor_line + config_text(takeovers)
    states = {state_file_name(takeover): state_text(takeover, state) for takeover in takeovers}
    return write_project(folder, files, states)
