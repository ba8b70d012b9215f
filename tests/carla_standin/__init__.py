"""A stand-in for a CARLA server that speaks its wire protocol to the unmodified `carla` package.

It shows that we use the client correctly. Its physics are its own: neither Unreal's nor the twin's.
"""

import socket
import subprocess
from pathlib import Path

import msgpack


class StandIn:
    """A stand-in in its own process, on a free loopback port."""

    host = "127.0.0.1"

    def __init__(self, *options):
        from carla_ast.support.carla_python import carla_python  # the stand-in's own Python may lack carla-ast

        self.process = subprocess.Popen(
            [carla_python(), "-m", "carla_standin", *map(str, options)],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.port = int(self.process.stdout.readline())

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    def state(self):
        """What the server holds and how often each call was made."""
        return self._call("standin_state")

    def inject(self, **faults):
        """Arrange the faults that `calls.Faults` lists."""
        self._call("standin_inject", faults)

    def _call(self, name, *arguments):
        with socket.create_connection((self.host, self.port), timeout=30) as link:
            link.sendall(msgpack.packb([0, 0, name, [[False], *arguments]]))
            reply = next(msgpack.Unpacker(link.makefile("rb", buffering=0)))
        return reply[3][0][1]

    def close(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
