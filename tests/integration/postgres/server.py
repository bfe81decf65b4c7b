"""A real PostgreSQL of our own, on a free loopback port, with its files in a temporary folder."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg

from tests.support import free_port

PASSWORD = "tangerine-7391"


def binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: float(p.parent.name))
    found = [folder / "initdb" for folder in reversed(debian)] + [shutil.which("initdb")]
    for initdb in filter(None, found):
        if Path(initdb).exists():
            return Path(initdb).resolve().parent
    raise RuntimeError("PostgreSQL's server is not installed; run scripts/install-postgres")


class Postgres:
    """Journals connect as a role that owns its database and has no other privilege."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self._databases = count(1)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.port = free_port()

    def create(self):
        (secret := self.folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self.folder, secret):
                shutil.chown(path, self._user)
        self._run(
            "initdb", "--no-sync", "--username=postgres", f"--pwfile={secret}",
            "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C",
        )  # fmt: skip
        with (self.data / "postgresql.conf").open("a") as config:
            config.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n")
            config.write("unix_socket_directories = ''\n")
        self.start()
        self.sql(self.url("postgres", "postgres"), f"CREATE ROLE bot LOGIN PASSWORD '{PASSWORD}'")

    def url(self, database, user="bot"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"memory_{next(self._databases)}"
        self.sql(self.url("postgres", "postgres"), f"CREATE DATABASE {name} OWNER bot {options}")
        return self.url(name)

    @staticmethod
    def sql(url, query, values=None):
        with psycopg.connect(url, autocommit=True) as db:
            cursor = db.execute(query, values)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        self._run("pg_ctl", "start", "--wait", f"--log={self.folder / 'log'}")

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start has to recover."""
        if (self.data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    @contextmanager
    def stopped(self, mode="fast"):
        self.stop(mode)
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open and new ones are accepted, but nothing answers."""
        processes = self.processes()
        _signal(processes, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def processes(self):
        postmaster = int((self.data / "postmaster.pid").read_text().split()[0])
        query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        return [postmaster, *(pid for (pid,) in self.sql(self.url("postgres", "postgres"), query))]

    def _run(self, program, *arguments):
        command = [binaries() / program, f"--pgdata={self.data}", *arguments]
        done = subprocess.run(
            command, user=self._user, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def _signal(processes, number):
    for pid in processes:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def running_postgres():
    # Not pytest's own folder, which no other user may enter.
    with tempfile.TemporaryDirectory(prefix="openclaw-postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.create()
            yield server
        finally:
            server.stop("immediate")
