"""A real `chroma run`, on loopback."""

import http.client
import socket
import subprocess
from contextlib import closing, suppress

from support import BIN
from upkeep import wait_until


class ChromaServer:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.folder, self.port = folder, free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = [
            BIN / "chroma",
            "run",
            "--host",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--path",
            self.folder,
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()

    def collections(self, **where):
        import chromadb

        client = chromadb.HttpClient("127.0.0.1", self.port, **where)
        return {one.name: one for one in client.list_collections()}

    def _answers(self):
        assert self.process.poll() is None
        with suppress(OSError):
            return self.ask("GET", "/api/v2/heartbeat")[0] == 200
