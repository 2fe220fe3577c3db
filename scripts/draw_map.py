"""Print docs/images/coverage.svg, the README's map of the bundled guides."""

from bisect import bisect
from html import escape
from tempfile import TemporaryDirectory

import folkways
from folkways.guides.world import caption, tiles

SIDE, GAP, MARGIN = 30, 3, 12
STEPS = (1, 300, 350, 400)  # statements
LABELS = ("no guide", "under 300", "300 to 349", "350 to 399", "400 or more")
FILLS = ("#e6e6e6", "#cfe5dd", "#93c7b5", "#357f68", "#17503f")
INKS = ("#666666", "#12241e", "#12241e", "#ffffff", "#ffffff")


def tile(x: int, y: int, shade: int, code: str = "") -> str:
    return (
        f'<rect x="{x}" y="{y}" width="{SIDE}" height="{SIDE}" rx="4" fill="{FILLS[shade]}"/>'
        f'<text x="{x + SIDE // 2}" y="{y + 19}" text-anchor="middle" fill="{INKS[shade]}">'
        f"{code}</text>"
    )


def svg() -> str:
    with TemporaryDirectory() as folder, folkways.Workspace(folder) as ws:
        guides = ws.guides.summaries("bundled")
    sizes = {guide.culture.code: guide.statements for guide in guides}
    world, step = tiles(), SIDE + GAP
    width = 2 * MARGIN + step * (max(one.column for one in world) + 1)
    height = 2 * MARGIN + step * (max(one.row for one in world) + 2)
    parts = []
    for code, column, row in world:
        shade = bisect(STEPS, sizes.get(code, 0))
        parts.append(tile(MARGIN + step * column, MARGIN + step * row, shade, code))
    for shade, label in enumerate(LABELS):
        y = height - MARGIN - step * (shade + 1)
        parts += [tile(MARGIN, y, shade), f'<text x="{MARGIN + 38}" y="{y + 19}">{label}</text>']
    words = escape(caption(guides))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            'font-family="sans-serif" font-size="12" role="img">',
            f"<title>{words}</title>",
            f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
            *parts,
            f'<text x="{width - MARGIN}" y="{height - 2 * MARGIN}" text-anchor="end" '
            f'font-size="15">{words}</text>',
            "</svg>",
        ]
    )


if __name__ == "__main__":
    print(svg())
