"""SVG, drawn in a process of its own: a few lines of SVG can take any time or memory to draw."""

from pathlib import Path

from wordsight.errors import LimitExceeded, UnreadablePicture
from wordsight.pictures.decoders.header import Header
from wordsight.pictures.decoders.pixels import Decoded
from wordsight.pictures.decoders.png import open_png
from wordsight.storage.confined import hit_a_limit, run_confined

_RENDERER = Path(__file__).with_name("svg_renderer.py")
_MAX_BYTES, _MAX_CPU_SECONDS = 2**29, 5
_MAX_SIDE = 4096


def open_svg(data: bytes, min_side: int) -> Header:
    side = min(4 * min_side, _MAX_SIDE)

    def load() -> Decoded:
        done = run_confined(
            [str(_RENDERER), str(side)], data, max_bytes=_MAX_BYTES, cpu_seconds=_MAX_CPU_SECONDS
        )
        if hit_a_limit(done):
            raise LimitExceeded(
                f"The SVG picture takes over {_MAX_CPU_SECONDS} s or {_MAX_BYTES >> 20} MB to "
                "draw. Save it as a PNG."
            )
        if done.returncode:
            raise UnreadablePicture("The SVG picture is damaged or cut short.")
        return open_png(done.stdout, min_side).load()

    # A drawing has no pixels of its own to limit.
    return Header((1, 1), _MAX_BYTES // 2, load)
