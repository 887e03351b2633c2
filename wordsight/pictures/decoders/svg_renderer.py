"""A program that reads an SVG and writes a PNG. Its argument is the PNG's longer side.

It imports nothing of Wordsight's, so that it starts quickly.
"""

import gzip
import re
import sys
from importlib.metadata import distribution
from xml.etree import ElementTree

import resvg_py

# All else that a link can name lies outside the file. An embedded SVG could hold such links.
_INSIDE = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,[\w+/=%\s]*")
_FONT = "DejaVu Sans"


def self_contained(data: bytes) -> str:
    """The drawing without its links to files and URLs. The parser loads no outside entity."""
    root = ElementTree.fromstring(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    ids = {f"#{element.get('id')}" for element in root.iter()}
    for element in root.iter():
        # For <image>, resvg takes even "#id" as a file's name.
        targets = () if element.tag.rpartition("}")[2] == "image" else ids
        for name, link in list(element.attrib.items()):
            is_inside = link in targets and "/" not in link
            if name.endswith("href") and not (is_inside or _INSIDE.fullmatch(link)):
                del element.attrib[name]
    return ElementTree.tostring(root, encoding="unicode")


def main(side: int) -> None:
    # Matplotlib's font and no other, so that text is drawn alike on every machine.
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    kinds = ("font", "serif", "sans_serif", "cursive", "fantasy", "monospace")
    drawn = resvg_py.svg_to_bytes(
        self_contained(sys.stdin.buffer.read().lstrip()),
        width=side,
        height=side,
        dpi=96,
        skip_system_fonts=True,
        font_files=[str(font)],
        **{f"{kind}_family": _FONT for kind in kinds},  # type: ignore[arg-type]
    )
    sys.stdout.buffer.write(drawn)


if __name__ == "__main__":
    main(int(sys.argv[1]))
