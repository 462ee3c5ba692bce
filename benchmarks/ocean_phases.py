"""Heat content at full size, from compressed files larger than the memory budget: where the time goes.

Tempe fuses the phases, so each is timed as a job of its own. Computing is what the whole takes beyond them.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import machine
import tempe as tp
from workloads.ohc_memory import LAYERS, MESH, MONTHS, THICKNESS, TOPS, weights


def generate(folder: Path, ny: int, nx: int) -> None:
    """Continents, partial bottom cells, and temperatures that are noisy in their last digits."""
    lat, lon = tp.linspace(-1.35, 1.5, ny)[:, None], tp.linspace(0, 2 * tp.pi, nx)
    relief = tp.cos(3 * lon + 2 * tp.sin(2 * lat)) * tp.cos(lat) + 0.4 * tp.sin(5 * lat + 2 * lon)
    floor = (5200 * tp.tanh(2 * (0.25 - relief))).astype(tp.float32).compute()
    tops, thickness = (tp.asarray(x[:, None, None], dtype=tp.float32) for x in (TOPS, THICKNESS))
    wet = floor > tops + 0.1 * thickness
    mesh = (
        tp.where(wet, tp.minimum(thickness, floor - tops), thickness),
        tops + 0 * floor,
        wet.astype(tp.float32),
    )
    tp.write(dict(zip(MESH, mesh, strict=True)), folder / "mesh.nc", compress=1)
    season = tp.cos(tp.arange(MONTHS) * (2 * tp.pi / MONTHS))[:, None, None, None] * tp.sin(lat)
    surface = (
        27 * tp.cos(lat) ** 2 + 4 * season + tp.random.default_rng(0).normal(0, 0.05, (MONTHS, 1, ny, nx))
    )
    thetao = tp.where(wet, 1.5 + surface.astype(tp.float32).compute() * tp.exp(-tops / 700), tp.nan)
    tp.write(
        tp.label(thetao, dims=("time", "lev", "j", "i")), folder / "thetao.nc", variable="thetao", compress=1
    )


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def timed(name: str, job: Callable[[], object]) -> float:
    machine.reset_peak_rss()
    before, start = bytes_read(), time.perf_counter()
    job()
    seconds, read = time.perf_counter() - start, bytes_read() - before
    print(f"| {name} | {seconds:.2f} | {read / 1e6:.0f} | {machine.peak_rss() / 2**20:.0f} |", flush=True)
    return seconds


def measure(folder: Path) -> None:
    def thetao() -> tp.Array:
        return tp.read_variables(folder / "thetao.nc")["thetao"]

    def mesh() -> tuple[tp.Array, tp.Array, tp.Array]:
        e3t, depth, mask = (tp.read(folder / "mesh.nc", variable=name) for name in MESH)
        return e3t, depth, mask

    def ohc(layers: tuple[tuple[int, int], ...] = LAYERS) -> tp.Array:
        return tp.ocean.heat_content(thetao(), *mesh(), layers=layers)

    def weigh() -> None:
        fields = mesh()
        tp.compute(*(weights(tp, *fields, *layer).sum() for layer in LAYERS))

    out = folder / "ohc.nc"
    print("| job | s | MB read | peak MiB |\n|---|---|---|---|")
    meshed = timed("sum the mesh", lambda: tp.compute(*(x.sum() for x in mesh())))
    weighed = timed("sum the weights", weigh)
    loaded = timed("sum the temperatures", lambda: tp.nansum(thetao()).compute())
    saved = timed("write a constant of the result's size", lambda: tp.write(tp.ones_like(ohc()), out))
    out.unlink()
    timed("write one full-depth layer", lambda: tp.write(ohc(((0, 6000),)), out))
    out.unlink()
    total = timed("write nine layers", lambda: tp.write(ohc(), out))
    out.unlink()
    print(
        f"\nmesh {meshed:.2f} s, weights {weighed - meshed:.2f} s, load {loaded:.2f} s, "
        f"compute {total - weighed - loaded - saved:.2f} s, save {saved:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files are made, and kept for the next run")
    parser.add_argument("--memory", default="1G", help="the budget (default: 1G)")
    parser.add_argument(
        "--grid",
        nargs=2,
        type=int,
        default=(1442, 1050),
        metavar=("NY", "NX"),
        help="its extents (default: 1442 1050)",
    )
    options = parser.parse_args()
    tp.config(memory=options.memory)
    folder = options.folder / "ocean-{}x{}".format(*options.grid)
    if not (folder / "thetao.nc").exists():
        folder.mkdir(parents=True, exist_ok=True)
        generate(folder, *options.grid)
    stored = sum((folder / name).stat().st_size for name in ("thetao.nc", "mesh.nc"))
    print(
        f"{tp.read(folder / 'thetao.nc').nbytes / 1e6:.0f} MB of temperature, {stored / 1e6:.0f} MB stored\n"
    )
    measure(folder)


if __name__ == "__main__":
    main()
