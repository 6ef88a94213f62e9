"""What `kubesynth validate` does, apart from its arguments, so that it can run without Typer."""

import os
from pathlib import Path

from kubesynth.core.file_names import APP, CONFIG, no_project
from kubesynth.errors import InputError

DEFAULT_FILE = Path(CONFIG)


def validate_file(file: Path = DEFAULT_FILE) -> None:
    # None of the user's code runs, so pydantic need not search the installed packages.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from kubesynth.config.includes import including_file
    from kubesynth.config.load import load_config
    from kubesynth.core.text_files import reading

    with reading(file):
        if file.is_dir() or file == DEFAULT_FILE:
            folder = file if file.is_dir() else Path()
            file = folder / (CONFIG if os.path.lexists(folder / CONFIG) else APP)
            if not os.path.lexists(file):
                raise InputError(no_project(folder))
    if file.suffix == ".py":
        raise InputError(
            f"{file} is an app, which must run to be checked; use `kubesynth synth` or `diff`"
        )
    file = including_file(file) or file
    clusters = len({entry.cluster for entry in load_config(file)})
    print(f"{file} is valid: {clusters} cluster{'' if clusters == 1 else 's'}.")
