"""Serve until standard input closes. The first line printed is the port."""

import argparse
import asyncio
import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

from . import bodies
from .calls import Calls
from .wire import RpcLink, StreamLink, Streams
from .world import World

FREE_RUNNING_STEP = 0.02


async def serve(options):
    loop = asyncio.get_running_loop()
    for setting in options.physics:
        body, name, value = re.split("[.=]", setting, maxsplit=2)
        setattr(getattr(bodies, body), name, float(value))
    streams = Streams()
    stream_server = await loop.create_server(lambda: StreamLink(streams), "127.0.0.1", 0)
    streams.port = stream_server.sockets[0].getsockname()[1]
    world = World(streams, {path.stem: path.read_text(encoding="utf-8") for path in options.town})
    calls = Calls(world, options.version)
    rpc_server = await loop.create_server(lambda: RpcLink(calls), "127.0.0.1", options.port)
    print(rpc_server.sockets[0].getsockname()[1], flush=True)
    if not options.keep_running:
        loop.add_reader(sys.stdin, os._exit, 0)
    while True:
        await asyncio.sleep(FREE_RUNNING_STEP)
        if not world.synchronous:
            world.tick(world.fixed_step or FREE_RUNNING_STEP)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0, help="loopback port (default: a free one)")
parser.add_argument("--version", default=version("carla"), help="the version to claim")
parser.add_argument("--town", type=Path, action="append", default=[], help="an .xodr file, offered under its stem")
parser.add_argument("--physics", nargs="+", default=[], help="other constants, such as Car.BRAKE_LAG=0.02")
parser.add_argument("--keep-running", action="store_true", help="do not stop when standard input closes")
asyncio.run(serve(parser.parse_args()))
