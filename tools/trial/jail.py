"""A bubblewrap jail with no network, in which a folder is /case and its managed/ is the machine's managed folder."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def case_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("project", "home", "managed"):
            Path(scratch, name).mkdir()
        yield Path(scratch)


def run(root: Path, hookproof: Path, claude: Path | None, argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Runs argv in /case/project. The programs are /opt/hookproof and /opt/claude, and this folder is /opt/tools."""
    mounts = {path: path for path in ("/usr", "/etc/hosts", "/etc/alternatives", "/etc/ld.so.cache")}
    mounts |= {"/etc/claude-code": str(root / "managed"), "/opt/tools": str(Path(__file__).parent)}
    mounts |= {"/opt/hookproof": str(hookproof.resolve())} | ({"/opt/claude": str(claude.resolve())} if claude else {})
    jail = ["bwrap", "--unshare-all", "--uid", "1000", "--gid", "1000", "--die-with-parent", "--clearenv"]
    jail += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", str(root), "/case"]
    jail += [word for inside, outside in mounts.items() for word in ("--ro-bind-try", outside, inside)]
    jail += [word for top in ("bin", "sbin", "lib", "lib64") for word in ("--symlink", f"usr/{top}", f"/{top}")]
    jail += ["--chdir", "/case/project", "/usr/bin/env", "HOME=/case/home", "PATH=/usr/bin:/bin", "LANG=C.UTF-8"]
    return subprocess.run([*jail, *argv], capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
