import pytest
import typer
from typer.testing import CliRunner

from kubesynth.cli.main import app


def groups(command, path=()):
    if hasattr(command, "commands"):
        yield path, command
        for name, child in command.commands.items():
            yield from groups(child, (*path, name))


@pytest.mark.parametrize("columns", [50, 80])
def test_every_list_of_commands_shows_each_description_whole(columns):
    for path, group in groups(typer.main.get_command(app)):
        shown = CliRunner().invoke(app, [*path, "--help"], terminal_width=columns).output
        for command in group.commands.values():
            description = command.help.partition("\n\n")[0]
            assert "".join(description.split()) in "".join(shown.split())


def test_cdktfs_word_for_an_apply_does_not_suggest_a_destroy():
    result = CliRunner().invoke(app, ["deploy"])
    assert result.exit_code == 2
    assert "Did you mean 'apply'?" in result.output
