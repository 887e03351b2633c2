"""A contact sheet: a row of pictures for each word."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from wordsight.errors import InvalidInput, LimitExceeded
from wordsight.model import Model
from wordsight.results import Prediction
from wordsight.storage.files import atomic, installed_file

CELL, GAP, CAPTION, WORD_COLUMN = 160, 12, 22, 170
MAX_CELLS = 5_000


def write_sheet(results: Sequence[Prediction], model: Model, target: Path) -> None:
    file_format = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}.get(target.suffix.lower())
    if not file_format:
        raise InvalidInput(f"--sheet needs a name that ends in .png or .jpg, not {target.name}.")
    columns = max(1, *(len(result.matches or ()) for result in results))
    if columns * len(results) > MAX_CELLS:
        raise LimitExceeded(f"A sheet holds at most {MAX_CELLS:,} pictures. Lower k.")
    credit = model.version.manifest.credit
    step = CELL + CAPTION + GAP
    size = (
        WORD_COLUMN + columns * (CELL + GAP),
        GAP + len(results) * step + CAPTION * bool(credit),
    )
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    large, small = _font(20), _font(12)

    def write(x: int, y: int, text: str, font: ImageFont.FreeTypeFont, width: int) -> None:
        text = " ".join(text.split())[:120]
        while font.getlength(text) > width:
            text = text[:-2] + "…"
        pen.text((x, y), text, fill="#222" if font is large else "#666", font=font)

    for row, result in enumerate(results):
        top = GAP + row * step
        write(GAP, top + CELL // 2 - 14, result.text, large, WORD_COLUMN - 2 * GAP)
        for column, match in enumerate(result.matches or ()):
            left = WORD_COLUMN + column * (CELL + GAP)
            picture = Image.open(io.BytesIO(model.thumbnail(match.id)))
            sheet.paste(ImageOps.pad(picture, (CELL, CELL), color="white"), (left, top))
            write(
                left, top + CELL + 4, f"{match.score:.2f}  {match.label or match.path}", small, CELL
            )
    if credit:
        write(GAP, sheet.height - CAPTION, credit, small, sheet.width - 2 * GAP)
    with atomic(target) as partial:
        sheet.save(partial, file_format)


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, since Pillow's own font has no accented letters."""
    file = installed_file("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(file, size)
