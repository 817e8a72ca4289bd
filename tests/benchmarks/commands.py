#!/usr/bin/env python3
"""Time each command on a small input and on one ten times as large, on the CPU and with no network.

A command fails if its CPU time grows over twice as fast as its input, or if listing, filtering or
exporting 50,000 runs takes a second.

usage: commands.py --headroom BIN --model FILE [--only TEXT]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SENTENCE = "The ferry left the harbour at nine, as usual. "
STUDY = "study m.gguf -p 16 -n 4 -d 0 -r 1 --no-probe --device cpu"
UNDER_A_SECOND = ("results list", "results export")


def headroom(binary: str, line: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MiB. A word `<FILE` is standard input, and `@FILE` that file's text."""
    words = [Path(word[1:]).read_text() if word[0] == "@" else word for word in line.split() if word[0] != "<"]
    source = next((word[1:] for word in line.split() if word[0] == "<"), os.devnull)
    with open(source) as given, open("out", "w") as out, open("err", "w") as err:
        start = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen([binary, *words], stdin=given, stdout=out, stderr=err).pid, 0)
    if status:
        sys.exit(f"headroom {line} failed: {Path('err').read_text()}")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_runs(binary: str, count: int) -> None:
    """Copies of a real run, with the default study's four tests of five samples."""
    headroom(binary, "study m.gguf -p 4 -n 2 -d 0,4 -r 5 --no-probe --device cpu --json")
    run = json.loads(Path("out").read_text())["runs"][0]
    with open("runs.json", "w") as file:
        file.write('{"format":"headroom-results","version":1,"runs":[')
        for index in range(count):
            run |= {"id": f"{index * 7919:032x}"[::-1], "study": f"{index // 10:032x}", "place": index % 10}
            run["created_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.7e9 + index // 10 * 600))
            run["model"]["name"], run["device"]["family"] = f"model-{index % 97}", ["desktop", "ipad"][index % 10 == 0]
            file.write("," * (index > 0) + json.dumps(run))
        file.write("]}")


def cases(binary: str, times: int) -> Iterator[tuple[str, str]]:
    """What is timed, and the command. Each has its input ready when it is given."""
    Path("prompt").write_text(SENTENCE * 16 * times)
    Path("text").write_text(SENTENCE * 8_000 * times)
    Path("prompts").write_text(f"{SENTENCE}\n" * 10 * times)
    Path("turns").write_text(f"{SENTENCE}\n" * 5 * times)
    Path("ids").write_text("7 " * 64 * times)
    model = "-m m.gguf --device cpu"
    yield "device", "device --no-probe --device cpu"
    yield f"run: {16 * times} sentences in", f"run {model} -n 1 -p @prompt"
    yield f"run: {32 * times} tokens out", f"run {model} -n {32 * times} --ignore-eos -p Hi"
    yield f"run: context of {800 * times:,}", f"run {model} -n 1 -c {800 * times} -p Hi"
    yield f"fit: context of {800 * times:,}", f"fit m.gguf --no-probe --device cpu -c {800 * times}"
    yield f"chat: {5 * times} turns", f"chat {model} -n 4 <turns"
    yield f"batch: {10 * times} prompts", f"batch {model} -n 4 prompts"
    yield f"bench: {128 * times} tokens", f"bench {model} -p {128 * times} -n 0 -r 1"
    yield f"logits: {64 * times} ids", f"logits {model} --ids ids --out logits"
    yield f"tokenize: {8_000 * times:,} sentences", "tokenize -m m.gguf -f text"

    Path("models").mkdir()
    for index in range(10 * times):
        os.link("m.gguf", f"models/m{index}.gguf")
    yield f"import: {10 * times} models in place", "import --in-place models"
    yield f"models: {10 * times} stored", "models --no-probe --device cpu"
    yield f"study --all --plan: {10 * times} stored", "study --all --plan --no-probe --device cpu"
    yield f"pull: one of {10 * times} stored", "pull local:m1"
    yield f"rm: one of {10 * times} stored", "rm local:m1"

    runs = f"{5_000 * times:,} runs"
    write_runs(binary, 5_000 * times)
    yield f"results import: {runs}", "results import runs.json"
    yield f"results list: {runs}", "results list"
    yield f"results list, filtered: {runs}", "results list -m model-42 --device ipad --status done"
    for form in ("json", "csv", "md"):
        yield f"results export {form}: {runs}", f"results export --format {form}"
    yield f"fit --as: {runs}", "fit m.gguf --as ipad"
    yield f"study: {runs}", STUDY
    yield f"results rm: {runs}", "results rm --all --imported"


def measure(args: argparse.Namespace, times: int) -> list[tuple[str, float, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(args.model, Path(folder, "m.gguf"))
        os.chdir(folder)
        os.environ |= {"HEADROOM_HOME": "home", "HF_ENDPOINT": "none"}
        wanted = (case for case in cases(args.headroom, times) if args.only in case[0])
        found = [(name, *headroom(args.headroom, line)) for name, line in wanted]
        os.chdir(Path.home())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headroom", type=os.path.abspath, required=True)
    parser.add_argument("--model", type=os.path.abspath, required=True, help="with a context of 8,000 or more")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    args, failures = parser.parse_args(), 0
    print(f"{'':5}{'The larger input':42}{'Small: s':>9}{'CPU':>7}{'Large: s':>10}{'CPU':>7}{'MiB':>6}")
    for (_, wall, cpu, _), (name, large_wall, large_cpu, peak) in zip(measure(args, 1), measure(args, 10), strict=True):
        failed = large_cpu > 20 * max(cpu, 0.01) or (name.startswith(UNDER_A_SECOND) and large_wall >= 1)
        failures += failed
        print(
            f"{'FAIL' if failed else 'ok':5}{name:42}{wall:9.2f}{cpu:7.2f}{large_wall:10.2f}{large_cpu:7.2f}{peak:6.0f}"
        )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
