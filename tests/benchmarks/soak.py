#!/usr/bin/env python3
"""Load, run and unload a model many times in one process, and check that its memory stays flat.

The peak of the last fifth of the cycles is set against that of the second fifth. It needs Linux,
and reads the GPU's memory if there is nvidia-smi, which counts other processes too.

usage: soak.py --headroom BIN --model FILE [--device gpu] [--cycles 200] [--study]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

# How far each may rise and still count as flat.
ROOM = {"host MiB": 8, "GPU MiB": 8, "threads": 4, "open files": 4}


class Peaks:
    """The highest reading of each figure in each cycle."""

    def __init__(self) -> None:
        self.cycle = 0
        self.of: dict[str, dict[int, float]] = defaultdict(dict)

    def note(self, figure: str, value: float) -> None:
        cycle = self.cycle
        self.of[figure][cycle] = max(self.of[figure].get(cycle, 0), value)

    def watch_process(self, pid: int) -> None:
        folder = Path(f"/proc/{pid}")
        try:
            while True:
                status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
                self.note("host MiB", int(status["VmRSS"].split()[0]) / 1024)
                self.note("threads", int(status["Threads"]))
                self.note("open files", len(os.listdir(folder / "fd")))
                time.sleep(0.01)
        except (OSError, KeyError):
            return  # The process has ended.

    def watch_gpu(self, reporter: subprocess.Popen[str]) -> None:
        for line in reporter.stdout or []:
            if line.strip().isdigit():
                self.note("GPU MiB", int(line))

    def highest(self, figure: str, cycles: range) -> float | None:
        return max((peak for cycle, peak in self.of[figure].items() if cycle in cycles), default=None)


def command(args: argparse.Namespace, folder: Path) -> list[str]:
    names = [str(folder / f"{cycle}.gguf") for cycle in range(args.cycles)]
    for name in names:
        os.symlink(args.model.resolve(), name)
    sizes = ["-p", "16", "-n", "4", "-d", "0", "-r", "1", "--device", args.device]
    if args.study:
        return [args.headroom, "study", *names, *sizes, "--no-probe"]
    return [args.headroom, "bench", "-m", ",".join(names), *sizes, "--no-warmup", "--progress"]


def soak(args: argparse.Namespace, folder: Path) -> Peaks:
    peaks, reporter, last = Peaks(), None, ""
    if args.device != "cpu" and shutil.which("nvidia-smi"):
        query = ["--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=20"]
        reporter = subprocess.Popen(["nvidia-smi", *query], stdout=subprocess.PIPE, text=True)
        threading.Thread(target=peaks.watch_gpu, args=[reporter], daemon=True).start()
    environment = {**os.environ, "HEADROOM_HOME": str(folder / "home")}
    with subprocess.Popen(
        command(args, folder), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    ) as child:
        threading.Thread(target=peaks.watch_process, args=[child.pid], daemon=True).start()
        for last in child.stderr or []:
            peaks.cycle += last.startswith("Loading the model")
    if reporter:
        reporter.terminate()
    if child.returncode or peaks.cycle != args.cycles:
        sys.exit(f"headroom ended with status {child.returncode} after {peaks.cycle} loads: {last}")
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headroom", required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--cycles", type=int, default=200)
    parser.add_argument("--study", action="store_true", help="a study each cycle, with its tokenizer and agreement")
    args, start = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        peaks = soak(args, Path(folder))

    fifth, failures = args.cycles // 5, 0
    for figure, room in ROOM.items():
        early = peaks.highest(figure, range(fifth + 1, 2 * fifth + 1))
        late = peaks.highest(figure, range(args.cycles - fifth + 1, args.cycles + 1))
        if early is None or late is None:
            print(f"skip {figure:11}not read")
            continue
        failures += late > early + room
        print(f"{'FAIL' if late > early + room else 'ok':5}{figure:11}{early:.0f} early, {late:.0f} late")
    print(f"{failures} failed, over {args.cycles} cycles in {time.monotonic() - start:.0f} s")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
