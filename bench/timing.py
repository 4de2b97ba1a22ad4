"""Times whole processes side by side, in a scratch world that reaches no real home."""

import json
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class World:
    """A scratch folder with `project`, `home` and `managed` in it, and the binary under test."""

    root: Path
    hookproof: str

    @property
    def project(self) -> Path:
        return self.root / "project"

    def environment(self) -> dict[str, str]:
        return {
            "HOME": str(self.root / "home"),
            "HOOKPROOF_MANAGED_DIR": str(self.root / "managed"),
            "CLAUDE_PROJECT_DIR": str(self.project),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }

    def write(self, name: str, content: str | Mapping[str, object], executable: bool = False) -> Path:
        """Writes text, or a mapping as JSON, at a path below the root."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        path.chmod(0o755 if executable else 0o644)
        return path


@dataclass(frozen=True)
class Job:
    """One command to time. A run that ends with another status than `statuses` spoils the benchmark."""

    argv: Sequence[str]
    stdin: bytes = b""
    statuses: Sequence[int] = (0,)
    cwd: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)


def race(world: World, jobs: Sequence[Job], rounds: int) -> list[float]:
    """The median milliseconds of each job. The jobs take turns, so that a busy moment costs them all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, taken in zip(jobs, times, strict=True):
            env = world.environment() | dict(job.env)
            began = time.perf_counter()
            done = subprocess.run(
                job.argv,
                input=job.stdin,
                cwd=job.cwd or world.project,
                env=env,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=False,
            )
            taken.append((time.perf_counter() - began) * 1000)
            if done.returncode not in job.statuses:
                raise SystemExit(f"{job.argv} exited {done.returncode}: {done.stderr.decode()[-500:]}")
    # The first round only warms the caches.
    return [statistics.median(taken[1:]) for taken in times]


def row(what: str, ours: float, beside: str = "", theirs: float | None = None) -> None:
    """Prints one row of the table in docs/benchmarks.md."""
    comparison = "| |" if theirs is None else f"{beside} | {theirs:.1f} ms | {ours / theirs:.3g}"
    print(f"| {what} | {ours:.1f} ms | {comparison} |", flush=True)
