"""Folders, archives and data sets that the tests of sources pack for themselves."""

import io
import json
import pickle
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from wordsight.pictures.sources import read_entries


def png(number):
    out = io.BytesIO()
    Image.new("RGB", (4, 4), (number % 256, number // 256, 0)).save(out, "PNG")
    return out.getvalue()


def folder(root, files):
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root


def tar(files, compression=""):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for path, data in files.items():
            info = tarfile.TarInfo(f"./{path}")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return out.getvalue()


def parquet(images, labels, names, **columns):
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": names}}
    table = pa.table({"image": images, "label": labels, **columns})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    out = io.BytesIO()
    pq.write_table(table.replace_schema_metadata(metadata), out, row_group_size=3)
    return out.getvalue()


def contents(entries, max_bytes=10**6):
    files = read_entries(pickle.loads(pickle.dumps(entries)), max_bytes=max_bytes)
    return dict(zip((entry.path for entry in entries), files, strict=True))


def legacy_zip(name, encoding, extra=b""):
    """zipfile writes only UTF-8, so the name is put in afterwards."""
    out, stored = io.BytesIO(), name.encode(encoding)
    member = zipfile.ZipInfo(stand_in := "?" * len(stored))
    member.extra = extra
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(member, png(1))
    return out.getvalue().replace(stand_in.encode(), stored)
