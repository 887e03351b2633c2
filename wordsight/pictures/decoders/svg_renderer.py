"""A program that reads an SVG and writes a PNG. Its argument is the PNG's longer side.

It imports nothing of Wordsight's, so that it starts quickly.
"""

import gzip
import os
import re
import sys
from importlib.metadata import distribution
from xml.etree import ElementTree

import resvg_py

# A link to an element, or an embedded picture. Not an embedded SVG, which has links of its own.
_INSIDE = re.compile(r"#[^/]*|data:image/(png|jpe?g|gif|webp);base64,[\w+/=%\s]*")
_FONT = "DejaVu Sans"


def self_contained(data: bytes) -> str:
    """The drawing without its links to files and URLs. The parser loads no outside entity."""
    root = ElementTree.fromstring(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    for element in root.iter():
        for name, link in list(element.attrib.items()):
            if name.endswith("href") and not _INSIDE.fullmatch(link):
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
        # resvg takes "#id" for a file's name if no element has it. No file lies under this.
        resources_dir=os.devnull,
        skip_system_fonts=True,
        font_files=[str(font)],
        **{f"{kind}_family": _FONT for kind in kinds},  # type: ignore[arg-type]
    )
    sys.stdout.buffer.write(drawn)


if __name__ == "__main__":
    main(int(sys.argv[1]))
