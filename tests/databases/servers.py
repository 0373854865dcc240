"""PostgreSQL and MySQL or MariaDB, each in a temporary folder and on a Unix socket alone."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

# Neither will run as root.
_AS_USER = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}


@contextmanager
def _folder(programs, package):
    """A folder for the server, and the path of its program, from conda-forge if need be."""
    with tempfile.TemporaryDirectory(prefix="alstab-") as name:
        folder = Path(name)
        if not (program := next(filter(None, map(shutil.which, programs)), None)):
            if not shutil.which("micromamba"):
                raise RuntimeError(f"Install {programs[0]}, or micromamba, which can fetch it.")
            fetch = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder / "programs"]
            subprocess.run(
                [*fetch, "--override-channels", "-c", "conda-forge", package], check=True
            )
            program = folder / "programs" / "bin" / programs[0]
        if _AS_USER:
            shutil.chown(folder, **_AS_USER)
        yield folder, Path(program).resolve()


@contextmanager
def _serving(folder, prepare, serve, connect):
    with (folder / "log").open("w") as log:
        how = {"cwd": folder, "stdout": log, "stderr": log, **_AS_USER}
        assert not subprocess.run(prepare, **how).returncode, (folder / "log").read_text()
        with subprocess.Popen(serve, **how) as server:
            try:
                with _patiently(connect, server, folder) as connection:
                    yield connection
            finally:
                server.terminate()


def _patiently(connect, server, folder):
    for _ in range(600):
        assert server.poll() is None, (folder / "log").read_text()
        try:
            return connect()
        except Exception:
            time.sleep(0.1)
    return connect()


@contextmanager
def postgres():
    import pg8000.dbapi

    with _folder(["postgres"], "postgresql") as (folder, program):
        data = ["-D", folder / "data"]
        prepare = [
            program.with_name("initdb"),
            *data,
            "-U",
            "test",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        ]
        serve = [program, *data, "-k", folder, "-c", "listen_addresses=", "-c", "jit=off", "-F"]

        def connect():
            socket = str(folder / ".s.PGSQL.5432")
            made = pg8000.dbapi.connect("test", database="postgres", unix_sock=socket)
            made.autocommit = True
            return made

        with _serving(folder, prepare, serve, connect) as connection:
            connection.cursor().execute("set time zone 'Asia/Tokyo'")
            yield connection


@contextmanager
def mysql():
    import pymysql

    with _folder(["mysqld", "mariadbd"], "mysql-server") as (folder, program):
        data, socket = ["--no-defaults", f"--datadir={folder / 'data'}"], str(folder / "socket")
        prepare = [program, *data, "--initialize-insecure"]
        serve = [program, *data, f"--socket={socket}", "--skip-networking", "--loose-mysqlx=OFF"]
        if "maria" in program.name:
            prepare = ["mariadb-install-db", *data, "--auth-root-authentication-method=normal"]

        def connect():
            return pymysql.connect(user="root", unix_socket=socket, autocommit=True)

        with _serving(folder, prepare, serve, connect) as connection:
            connection.cursor().execute("create database test character set utf8mb4")
            connection.select_db("test")
            yield connection
