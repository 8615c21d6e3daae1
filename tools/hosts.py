"""A host for each of a line's processes: network namespaces on one bridge, inside a namespace of our own.

As a module it is the supervisor's child, which moves to its host.
"""

import os
import subprocess
import sys
from pathlib import Path

HOSTS = ("line", "worker0", "worker1", "cameracamera0", "cameracamera1")
CONTROLLER = "10.77.0.1"
_INSIDE = "INSPECTOR_CAMPAIGN_INSIDE"


def address(host: str) -> str:
    return f"10.77.0.{10 + HOSTS.index(host)}"


def _run(command: str) -> None:
    subprocess.run(command.split(), check=True)


def inner_folder() -> Path | None:
    """None unless `run_inside` started this process."""
    return Path(os.environ[_INSIDE]) if _INSIDE in os.environ else None


def run_inside(folder: Path) -> int:
    """Runs this program again with its own network and mounts, so that nothing outside is touched."""
    own = {_INSIDE: str(folder), "XDG_RUNTIME_DIR": str(folder), "PYTHONPATH": str(Path(__file__).parent.parent)}
    return subprocess.call(["unshare", "--map-root-user", "--net", "--mount", *sys.orig_argv], env=os.environ | own)


def connect_hosts(disk: Path, disk_mb: int) -> None:
    for folder, size in ("/run", "1m"), (disk, f"{disk_mb}m"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    # With an address of its own. Else it would take a port's, and lose it with the port.
    _run("ip link add switch up address 02:00:00:00:00:01 type bridge")
    _run(f"ip address add {CONTROLLER}/24 dev switch")
    for host in HOSTS:
        _run(f"ip netns add {host}")
        _run(f"ip link add {host} up master switch type veth peer name cable netns {host}")
        _run(f"ip -n {host} address add {address(host)}/24 dev cable")
        _run(f"ip -n {host} link set cable up")
        _run(f"ip -n {host} link set lo up")


def plug(host: str, plugged: bool) -> None:
    """At the switch, so that packets vanish and the host sees no fault of its own."""
    _run(f"ip link set {host} {'master switch' if plugged else 'nomaster'}")


if __name__ == "__main__":
    child = [sys.executable, "-P", "-m", "inspector.child", *sys.argv[1:]]
    os.execvp("ip", ["ip", "netns", "exec", sys.argv[1] + sys.argv[2], *child])
