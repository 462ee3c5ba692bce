"""The chart of speed-ups that the README shows, as SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, TOP, ROW = 840, 36, 18
LEFTS = (236, 566)  # Where the bars of each panel start.
LONGEST = 180

# It has a background of its own, since the reader's colour scheme need not be the page's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d1d9e0; --bar: #79b8ff; --mean: #0969da }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --rule: #3d444d; --bar: #1f6feb; --mean: #79c0ff }
}
text { font: 12px system-ui, sans-serif; fill: var(--ink) }
.strong text, text.strong { font-weight: 600 }
.faint { fill: var(--faint) }
rect { fill: var(--bar) }
.strong rect { fill: var(--mean) }
.paper { fill: var(--paper); stroke: var(--rule) }
line { stroke: var(--ink); stroke-dasharray: 2 2 }
"""


@dataclass(frozen=True)
class Bar:
    ratio: float
    peer: str = ""


def draw_row(label: str, bars: Sequence[Bar], y: int, unit: float) -> Iterator[str]:
    yield f'<text x="{LEFTS[0] - 10}" y="{y + 10}" text-anchor="end">{escape(label)}</text>'
    for left, bar in zip(LEFTS, bars, strict=True):
        yield f'<rect x="{left}" y="{y}" width="{unit * bar.ratio:.1f}" height="12"/>'
        name = f'<tspan class="faint" dx="6">{escape(bar.peer)}</tspan>' if bar.peer else ""
        end = left + unit * max(bar.ratio, 1)
        yield f'<text x="{end + 5:.1f}" y="{y + 10}">{bar.ratio:.2f}x{name}</text>'


def draw(titles: Sequence[str], rows: dict[str, list[Bar]], note: str) -> str:
    """Two panels on one scale. The last row stands out."""
    unit = LONGEST / math.ceil(max(bar.ratio for bars in rows.values() for bar in bars))
    bottom = TOP + ROW * len(rows) + 4
    height = bottom + 28
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{escape('; '.join(titles))}</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="paper" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
    ]
    *plain, (label, means) = rows.items()
    for i, row in enumerate(plain):
        lines += draw_row(*row, TOP + ROW * i, unit)
    lines += ['<g class="strong">', *draw_row(label, means, bottom - ROW, unit), "</g>"]
    for left, title in zip(LEFTS, titles, strict=True):
        lines.append(f'<text class="strong" x="{left}" y="{TOP - 13}">{escape(title)}</text>')
        lines.append(f'<line x1="{left + unit:.1f}" x2="{left + unit:.1f}" y1="{TOP - 4}" y2="{bottom}"/>')
    lines.append(f'<text class="faint" x="{LEFTS[0]}" y="{bottom + 16}">{escape(note)}</text>')
    return "\n".join([*lines, "</svg>", ""])
