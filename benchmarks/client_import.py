"""How long the Python client's REST path takes to import, beside httpx alone.

Both are timed in an empty venv that holds only the client. Elsewhere httpx may also load its
command line, with Rich and Click, which would flatter the ratio.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).parents[1] / "clients" / "python"
MODULES = ("httpx", "wordsight_client.rest")
TIMED = "from time import {0} as now; start = now(); import {1}; print(now() - start)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--clock", choices=["perf_counter", "process_time"], default="perf_counter")
    options = parser.parse_args()
    times: dict[str, list[float]] = {module: [] for module in MODULES}
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(SOURCE, Path(folder, "source"))
        python = Path(folder, "bin", "python")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(python)]
        subprocess.run([*pip, "install", "--quiet", str(source)], check=True)
        for module in MODULES * options.repeats:
            command = [str(python), "-I", "-c", TIMED.format(options.clock, module)]
            times[module].append(float(subprocess.check_output(command)))
    alone, client = (median(times[module]) * 1000 for module in MODULES)
    print(f"httpx: {alone:.1f} ms; with the client: {client:.1f} ms; ratio {client / alone:.2f}")


if __name__ == "__main__":
    main()
