"""PostgreSQL and MySQL, each in a temporary folder and on a Unix socket alone.

Their other settings are the defaults.
"""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd

# Neither will run as root.
_AS_USER = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}


@contextmanager
def _folder(name, package):
    """A folder for the server, and the path of its program, from conda-forge if need be."""
    with tempfile.TemporaryDirectory(prefix="alstab-") as made:
        folder = Path(made)
        # Debian's PostgreSQL is not on the path. Unlike conda-forge's, it compiles long queries.
        known = [*Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), shutil.which(name)]
        if not (program := next(filter(None, known), None)):
            if not shutil.which("micromamba"):
                raise RuntimeError(f"Install {name}, or micromamba, which can fetch it.")
            fetch = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder / "programs"]
            subprocess.run(
                [*fetch, "--override-channels", "-c", "conda-forge", package], check=True
            )
            program = folder / "programs" / "bin" / name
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

    with _folder("postgres", "postgresql") as (folder, program):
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
        serve = [program, *data, "-k", folder, "-c", "listen_addresses=", "-F"]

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

    with _folder("mysqld", "mysql-server") as (folder, program):
        data, socket = ["--no-defaults", f"--datadir={folder / 'data'}"], str(folder / "socket")
        prepare = [program, *data, "--initialize-insecure"]
        serve = [program, *data, f"--socket={socket}", "--skip-networking", "--loose-mysqlx=OFF"]

        def connect():
            return pymysql.connect(user="root", unix_socket=socket, autocommit=True)

        with _serving(folder, prepare, serve, connect) as connection:
            connection.cursor().execute("create database test character set utf8mb4")
            connection.select_db("test")
            yield connection


@contextmanager
def cursor_on(dialect):
    opened = {
        "duckdb": duckdb.connect,
        "sqlite": lambda: closing(sqlite3.connect(":memory:")),
        "postgres": postgres,
        "mysql": mysql,
    }
    with opened[dialect]() as connection:
        yield connection if dialect == "duckdb" else connection.cursor()


def fill(cursor, dialect, frame, types):
    """Make the table `later`, with an id and then these columns. Each cell goes in as its text."""
    quote = "`" if dialect == "mysql" else '"'

    def constant(cell, kind):
        if cell is None or cell is pd.NA or cell != cell:
            return "null"
        if isinstance(cell, bool) or kind.startswith("bit"):
            return f"b'{int(cell)}'" if kind.startswith("bit") else str(cell)
        if dialect == "mysql" and not (str(cell).isascii() and "\\" not in str(cell)):
            return f"_utf8mb4 X'{cell.encode().hex()}'"
        return "'" + str(cell).replace("'", "''") + "'"

    columns = (f"{quote}{name.replace(quote, quote * 2)}{quote} {types[name]}" for name in frame)
    cursor.execute("drop table if exists later")
    cursor.execute(f"create table later (id integer, {', '.join(columns)})")
    kinds = [types[name] for name in frame]
    rows = [
        f"({at}, {', '.join(map(constant, row, kinds))})"
        for at, *row in frame.astype(object).itertuples()
    ]
    for start in range(0, len(rows), 2000):
        cursor.execute(f"insert into later values {', '.join(rows[start : start + 2000])}")
    cursor.execute("analyze table later" if dialect == "mysql" else "analyze")
