"""A Ray cluster of one node, which keeps to this machine."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import platformdirs


@contextlib.contextmanager
def ray_cluster(cpus):
    """Yields its address, and the environment in which to join it."""
    with tempfile.TemporaryDirectory(prefix="ray") as home, socket.socket() as probe:
        # Without this file Ray asks the cloud providers' metadata services where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("carla-ast"),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere:",  # with statistics off, Ray would still report that they are
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use the loopback address, and look for no other
        }
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        options = (
            f"start --head --block --node-ip-address 127.0.0.1 --port {port} --num-cpus {cpus} --num-gpus 0 "
            "--include-dashboard false --disable-usage-stats --object-store-memory 80000000"
        )
        command = [sys.executable, "-m", "ray.scripts.scripts", *options.split()]
        with open(Path(home, "output"), "w+") as log:
            head = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
            try:
                deadline = time.monotonic() + 120
                while not Path(home, "ray", "ray_current_cluster").exists():
                    assert head.poll() is None, Path(log.name).read_text()
                    assert time.monotonic() < deadline, Path(log.name).read_text()
                    time.sleep(0.1)
                yield f"127.0.0.1:{port}", environment
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(head.pid, signal.SIGKILL)
                head.wait()
