"""The conditions every timed process runs under. Imports no numerical library."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def cache_dir() -> Path:
    return Path(os.environ.get("YARDSTICK_CACHE") or Path.home() / ".cache" / "tempe-yardstick").resolve()


def threads() -> int:
    return len(os.sched_getaffinity(0))


def confine(cores: int) -> None:
    """Hold this process to that many cores, and every library in its children to as many threads."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    for library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR", "TEMPE"):
        os.environ[f"{library}_NUM_THREADS"] = str(cores)
    os.environ.update(
        POLARS_MAX_THREADS=str(cores),
        NUMBA_THREADING_LAYER="omp",  # one thread pool for Numba and BLAS
        JAX_PLATFORMS="cpu",
        JAX_ENABLE_X64="1",
        TORCHINDUCTOR_COMPILE_THREADS="1",  # no compiler pool starting up during warm calls
        # NumPy asks for huge pages by itself; this gives them to every child process's malloc.
        GLIBC_TUNABLES="glibc.malloc.hugetlb=1",
    )


def empty_compile_caches(scratch: Path) -> None:
    """Point every on-disk compilation cache at an empty folder, so that cold means cold."""
    for name in ("XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR", "NUMBA_CACHE_DIR"):
        os.environ[name] = str(scratch / name.lower())


def evict(path: Path) -> None:
    """Takes the file out of the page cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def reset_peak_rss() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_rss(status: str | None = None) -> int:
    """Peak resident bytes of this process, or of the one whose status text is given."""
    text = status or Path("/proc/self/status").read_text()
    return int(text.split("VmHWM:")[1].split()[0]) * 1024


def busy_cores(seconds: float = 0.25) -> float:
    """How many of our cores other processes are using right now."""

    def idle() -> int:
        ours = {f"cpu{i}" for i in os.sched_getaffinity(0)}
        rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
        return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours)

    before = idle()
    time.sleep(seconds)
    return threads() - (idle() - before) / os.sysconf("SC_CLK_TCK") / seconds
