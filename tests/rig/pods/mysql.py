"""MySQL and MariaDB, as programs on the node. Two aborted handshakes get a client blocked."""

import contextlib

from tests.rig.pods import NODE_IP
from tests.rig.pods.programs import DEBIAN, node_environment
from tests.rig.processes import Server
from tests.rig.tools import installed, run, tool


def _mysql(folder):
    command = [tool("mysqld"), "--no-defaults", "--user=root", f"--datadir={folder}/data"]
    command += ["--mysqlx=0", "--innodb-redo-log-capacity=8M", "--performance-schema=0"]
    command += [f"--tmpdir={folder}"]
    run([*command, "--initialize-insecure"], env={})
    return command, {}, "create user app identified by 'secret';"


def _mariadb(folder, *, plugin):
    share, env = DEBIAN / "usr/share/mysql", node_environment()
    command = ["mariadbd", "--no-defaults", "--user=root", f"--datadir={folder}/data"]
    command += [f"--lc-messages-dir={share}", "--innodb-log-file-size=4M"]
    command += [f"--plugin-dir={installed('mariadb-plugins/usr/lib/mysql/plugin')}"]
    (folder / "data").mkdir()
    tables = (share / "mysql_system_tables.sql").read_text()
    run([*command, "--bootstrap"], env=env, input=f"create database mysql;\nuse mysql;\n{tables}")
    # An unknown user is asked for the login method of one that exists.
    account = f"create user app identified via {plugin} using password('secret');"
    return [*command, "--plugin-load-add=auth_ed25519"], env, account


SERVERS = {
    "mysql": _mysql,
    "mariadb": lambda folder: _mariadb(folder, plugin="mysql_native_password"),
    "mariadb-ed25519": lambda folder: _mariadb(folder, plugin="ed25519"),
}


@contextlib.contextmanager
def running(kind, folder):
    """Yields the server's host. The rig's network is its own, so the usual port is free."""
    command, env, account = SERVERS[kind](folder)
    (folder / "account.sql").write_text(f"{account}\n")
    command += [f"--bind-address={NODE_IP}", "--port=3306", f"--socket={folder}/socket"]
    command += ["--max-connect-errors=2", f"--init-file={folder}/account.sql"]
    with Server(command, env=env, log=folder / "server.log") as server:
        server.wait_until(lambda: "ready for connections" in server.log.read_text())
        yield NODE_IP
