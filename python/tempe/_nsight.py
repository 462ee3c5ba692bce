"""Nsight Compute's CSV exports as entries of a throughput model."""

from __future__ import annotations

import codecs
import csv
import io
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_WARP = 32
_MICROSECONDS = {"n": 1e-3, "u": 1.0, "µ": 1.0, "m": 1e3, "": 1e6}

# The metrics by their names, with their labels on the details page.
_DURATION = "gpu__time_duration.sum"
_BLOCK = "launch__block_size"
_GRID = "launch__grid_size"
_OCCUPANCY = "sm__maximum_warps_per_active_cycle_pct"
_WARPS = "sm__maximum_warps_avg_per_active_cycle"
_WAVES = "launch__waves_per_multiprocessor"
_MULTIPROCESSORS = "launch__sm_count"
_METRICS = {
    "Duration": _DURATION,
    "Block Size": _BLOCK,
    "Grid Size": _GRID,
    "Theoretical Occupancy": _OCCUPANCY,
    "Theoretical Active Warps per SM": _WARPS,
    "Waves Per SM": _WAVES,
    "# SMs": _MULTIPROCESSORS,
    "device__attribute_multiprocessor_count": _MULTIPROCESSORS,
}


class NsightImport(NamedTuple):
    """An entry for a model's `devices`, and for each kernel one for its algorithm's `implementations`."""

    device: dict[str, Any]
    implementations: dict[str, dict[str, Any]]


def _metric_of(heading: str) -> str | None:
    """From a name, a label, or both."""
    for word in (heading, *re.split(r"[\s()]+", heading)):
        if word in _METRICS or word in _METRICS.values():
            return _METRICS.get(word, word)
    return None


@dataclass
class _Launch:
    kernel: str
    place: str
    decimal_comma: bool
    cells: dict[str, tuple[str, str, str]] = field(default_factory=dict)  # The value, its unit and its place.

    def number(self, metric: str) -> float:
        if metric not in self.cells:
            raise ValueError(
                f"{self.place}: the launch of {self.kernel!r} has no {metric}"
                " (collect the sections SpeedOfLight, LaunchStats and Occupancy)"
            )
        text, unit, place = self.cells[metric]
        try:
            if text.startswith("("):
                value = math.prod(map(float, text.strip("()").split(",")))
            else:
                digits = re.sub(r"[\s'\u2019]", "", text)
                value = float(
                    digits.replace(".", "").replace(",", ".")
                    if self.decimal_comma
                    else digits.replace(",", "")
                )
        except ValueError:
            value = math.nan
        if not 0 < value < (100.5 if metric == _OCCUPANCY else math.inf):
            raise ValueError(f"{place}: {text!r} is no value for {metric}")
        if metric != _DURATION:
            return value
        if not (prefix := re.fullmatch(r"([nuµm]?)s(?:econd)?", unit)):
            raise ValueError(f"{place}: {unit!r} is no unit of time")
        return value * _MICROSECONDS[prefix[1]]

    def warp_slots(self) -> int:
        """Of one multiprocessor."""
        return round(100 * self.number(_WARPS) / self.number(_OCCUPANCY))

    def occupancy(self) -> float:
        """The printed percentage is rounded, which could start another wave."""
        if _WARPS in self.cells:
            return self.number(_WARPS) / self.warp_slots()
        return min(self.number(_OCCUPANCY) / 100, 1)

    def thread_slots(self) -> int | None:
        if _WARPS not in self.cells:
            return None
        if _MULTIPROCESSORS in self.cells:
            return round(self.number(_MULTIPROCESSORS)) * self.warp_slots() * _WARP
        if _WAVES not in self.cells or not re.search("[1-9]", self.cells[_WAVES][0]):
            return None
        # The waves are printed with two decimals, which must leave only one count of multiprocessors.
        warps = self.number(_GRID) * math.ceil(self.number(_BLOCK) / _WARP) / self.number(_WARPS)
        fewest, most = (warps / (self.number(_WAVES) + error) for error in (0.005, -0.005))
        return (
            math.ceil(fewest) * self.warp_slots() * _WARP if math.ceil(fewest) == math.floor(most) else None
        )


def _rows(path: str | os.PathLike[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """With their places. The program's own output may come first, and the profiler's messages anywhere."""
    data = Path(path).read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = io.StringIO(data.decode("utf-16" if is_wide else "utf-8-sig", "replace"), newline=None)
    for skipped, line in enumerate(lines, 1):  # noqa: B007
        if head := re.match(r'"?ID"?([,;\t]).*Kernel Name', line):
            break
    else:
        raise ValueError(
            f"{path} has no header with ID and Kernel Name (use `ncu --csv`, and no --print-summary)"
        )
    names = next(csv.reader([line], delimiter=head[1], skipinitialspace=True))
    reader = csv.reader(lines, delimiter=head[1], skipinitialspace=True, strict=True)
    # With `--print-details all`, some sections print narrow tables of their own among the rows.
    least = names.index("Section Name") + 1 if "Section Name" in names else 0
    try:
        for cells in reader:
            if len(cells) >= least and any(cells) and not cells[0].startswith("=="):
                row = dict.fromkeys(names, "") | dict(zip(names, map(str.strip, cells), strict=False))
                yield f"{path}:{skipped + reader.line_num}", row
    except csv.Error as error:
        raise ValueError(f"{path}:{skipped + reader.line_num}: {error}") from None


def _launches(path: str | os.PathLike[str]) -> list[_Launch]:
    launches: dict[str, _Launch] = {}
    units: dict[str, str] = {}
    metrics: dict[str, str | None] = {}
    devices = set()
    for place, row in _rows(path):
        if not row["ID"] and not launches:
            units = row  # The raw page has them under the header.
        if not row["ID"].isdecimal():
            continue
        devices.add(row.get("Device"))
        if len(devices) > 1:
            raise ValueError(f"{place}: this launch is on another GPU (export each with `ncu --devices`)")
        launch = launches.setdefault(row["ID"], _Launch(row.get("Kernel Name", ""), place, False))
        cells = [(name, value, units.get(name, "")) for name, value in row.items()]
        cells.append((row.get("Metric Name", ""), row.get("Metric Value", ""), row.get("Metric Unit", "")))
        for heading, value, unit in cells:
            if heading not in metrics:
                metrics[heading] = _metric_of(heading)
            if value and (metric := metrics[heading]):
                launch.cells[metric] = (value, unit, place)
    if not launches:
        raise ValueError(f"{path} holds no launches")
    # The profiler follows the locale. A comma that is not followed by three digits is a decimal mark.
    values = (value for launch in launches.values() for value, _, _ in launch.cells.values())
    decimal_comma = any(re.fullmatch(r"[^(,]*,(\d{1,2}|\d{4,})", value) for value in values)
    for launch in launches.values():
        launch.decimal_comma = decimal_comma
    return list(launches.values())


def from_nsight(
    path: str | os.PathLike[str], *, device: str = "gpu", events: float = 1, thread_slots: int | None = None
) -> NsightImport:
    """Reads the output of `ncu --csv`, from its details page or its raw page.

    Each kernel's launches count as the work of `events` events. `thread_slots` is needed only if the file
    does not tell it.
    """
    if not 0 < events < math.inf:
        raise ValueError(f"events must be above 0, not {events}")
    launches = _launches(path)
    implementations: dict[str, dict[str, Any]] = {}
    for launch in launches:
        entry = {
            "latency_us": launch.number(_DURATION) / events,
            "block_size": launch.number(_BLOCK),
            "grid_size": launch.number(_GRID),
            "occupancy": launch.occupancy(),
        }
        implementations.setdefault(launch.kernel, {"device": device, "launches": []})["launches"].append(
            entry
        )
    thread_slots = thread_slots or next(filter(None, map(_Launch.thread_slots, launches)), None)
    if thread_slots is None:
        raise ValueError(
            f"{path} does not tell the GPU's size (give thread_slots: its SMs times the threads of one)"
        )
    return NsightImport({"name": device, "thread_slots": thread_slots}, implementations)
