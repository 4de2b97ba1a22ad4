"""A bubblewrap jail with only loopback, in which a folder is /case and its managed/ is the machine's managed folder."""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def case_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("project", "home", "managed"):
            Path(scratch, name).mkdir()
        yield Path(scratch)


def run_in(
    root: Path, programs: Mapping[str, Path], argv: Sequence[str], stdin: str = "", timeout: float | None = 180
) -> subprocess.CompletedProcess[str]:
    """Runs argv in /case/project. Each program is in /opt/bin under its key, and this folder is /opt/tools."""
    mounts = {"/usr": "/usr", str(Path(__file__).parent): "/opt/tools", str(root / "managed"): "/etc/claude-code"}
    mounts |= {str(path.resolve()): f"/opt/bin/{name}" for name, path in programs.items()}
    mounts |= {path: path for path in ("/etc/alternatives", "/etc/hosts", "/etc/ld.so.cache")}
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000", "--clearenv"]
    command += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", str(root), "/case"]
    command += [word for outside, inside in mounts.items() for word in ("--ro-bind-try", outside, inside)]
    command += [word for top in ("bin", "lib", "lib64", "sbin") for word in ("--symlink", f"usr/{top}", f"/{top}")]
    command += ["--chdir", "/case/project", "/usr/bin/env", "HOME=/case/home", "PATH=/opt/bin:/usr/bin"]
    command += ["LANG=C.UTF-8", "MARKS=/case/marks", *argv]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout, check=False)
