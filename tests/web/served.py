"""Run `palace web` as a user does. As a script, it prints one screen of the installed palace's page."""

import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2


class Served(NamedTuple):
    link: str
    process: subprocess.Popen

    @property
    def base(self):
        return self.link.partition("/?")[0]

    @property
    def origin(self):
        return self.base.rpartition("/")[0]

    def client(self):
        """It has followed the link, and so has the cookie."""
        client = httpx2.Client(base_url=self.base, follow_redirects=True, trust_env=False, timeout=120)
        client.get(self.link).raise_for_status()
        return client


@contextmanager
def served(*options, env=None):
    """It must stop cleanly, and have had nothing go wrong."""
    command = [Path(sysconfig.get_path("scripts"), "palace"), "web", *(options or ("--port", "0", "--no-open"))]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=env) as process:
            try:
                yield Served(process.stdout.readline().strip(), process)
            finally:
                process.terminate()
                code = process.wait(60)
                errors.seek(0)
                said = errors.read()
                sys.stderr.write(said)
        assert code == 0 and "Traceback" not in said, said


if __name__ == "__main__":
    with served() as page:
        client = page.client()
        client.get("/static/page.js").raise_for_status()
        print(client.get(sys.argv[1]).raise_for_status().text)
