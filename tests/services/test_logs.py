import json
import os
import subprocess
import sys

WRITER = """
import sys
from wordsight.settings import ServerSettings
from wordsight_services import logs

logs.start(ServerSettings(log_file=sys.argv[1]))
for number in range(50_000):
    logs.event("info", "Request", number=number)
print("logged", flush=True)
input()
"""


def test_a_stalled_reader_loses_lines_and_blocks_nobody(tmp_path):
    os.mkfifo(fifo := tmp_path / "logs")
    command = [sys.executable, "-c", WRITER, fifo]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline() == b"logged\n"
            with fifo.open() as reader:
                assert json.loads(reader.readline())["number"] == 40_000
        finally:
            writer.kill()
