"""The `wordsight` command. Commands import their work lazily, so that it starts fast."""

import atexit
import gc
import importlib
import logging
import pkgutil
import sys

from wordsight.cli import commands
from wordsight.cli.app import app
from wordsight.cli.output import print_error
from wordsight.errors import WordsightError, short_of_memory

for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{module.name}")


def main() -> None:
    # JSON is UTF-8 by definition, and another encoding would fail on some labels.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    log = logging.getLogger("wordsight")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # Collecting torch's objects at exit would add a second to every command that imports it.
    atexit.register(gc.freeze)
    try:
        with short_of_memory():
            app()
    except WordsightError as error:
        print_error(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print_error(f"{place}{error.strerror or error}.")
        sys.exit(1)
