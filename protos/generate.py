"""Write the Python stubs: `python -m protos.generate [FOLDER]...`

The server's are always written, and each named folder gets the same files. Two copies of a proto
can share a process only if they are identical, which is why one command writes them all.
"""

import re
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

PROTOS = Path(__file__).parent
SERVER = PROTOS.parent / "services" / "stubs"


def stubs() -> dict[str, str]:
    """Each file's name and text. Imports are relative, so that any package can hold them."""
    sources = sorted(str(path) for path in PROTOS.glob("wordsight/v1/*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        includes = [f"-I{PROTOS}", f"-I{files('grpc_tools') / '_proto'}"]
        outputs = [f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python")]
        if protoc.main(["protoc", *includes, *outputs, *sources]):
            raise SystemExit("protoc failed.")
        written = {
            path.name: re.sub(r"(?m)^from wordsight\.v1 import", "from . import", path.read_text())
            for path in Path(folder, "wordsight", "v1").iterdir()
            if path.name != "types_pb2_grpc.py"  # types.proto has no service
        }
    return written | {"__init__.py": '"""Generated from protos/ by `make protos`."""\n'}


def main() -> None:
    generated = stubs()
    for folder in (SERVER, *map(Path, sys.argv[1:])):
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("*_pb2*"):
            stale.unlink()
        for name, text in generated.items():
            (folder / name).write_text(text)


if __name__ == "__main__":
    main()
