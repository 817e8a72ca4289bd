#!/usr/bin/env python3
"""Check that a batch gives each row what it gives alone, near ties aside.

Prompts of mixed lengths run 32 at a time and one at a time, with and without `--limits webgpu`.
Where a row's two replies part, the CPU's `headroom logits` must put both tokens near its best.

usage: batch_checks.py --headroom BIN --model FILE [--device gpu] [--prompts 200] [-n 24]
"""

import argparse
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

# How far under the best logit a token may be and still count as tied with it.
NEAR_TIE = 0.5
# `run` starts a process for each prompt, so only so many rows are compared with it too.
RUNS = 3
SUBJECTS = ["the ferry", "a baker", "the night train", "our team", "the old library", "a storm", "my neighbour"]
DEEDS = ["arrived late", "sold out by noon", "lost its way", "won a prize", "closed for repairs", "made the news"]
QUESTIONS = ["Sum this up.", "What happened first?", "Tell a story about it.", "Why?", "Name three colours."]


def prompts(count: int) -> list[str]:
    """Most are short, and every fiftieth is longer than a prefill step."""
    draw = random.Random(1)

    def prompt(index: int) -> str:
        length = 48 if index % 50 == 49 else draw.choice([0, 1, 1, 2, 3, 5, 8, 13])
        days = (f"On day {draw.randrange(99)}, {draw.choice(SUBJECTS)} {draw.choice(DEEDS)}. " for _ in range(length))
        return f"Note {index}. " + "".join(days) + draw.choice(QUESTIONS)

    return [prompt(index) for index in range(count)]


class Checks:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.list = folder / "prompts.txt"
        self.list.write_text("\n".join(prompts(args.prompts)))

    def headroom(self, command: str, *words: object) -> subprocess.CompletedProcess[str]:
        line = [self.args.headroom, command, "-m", self.args.model, *map(str, words)]
        done = subprocess.run(line, capture_output=True, encoding="utf-8")
        if done.returncode:
            sys.exit(f"headroom {command} failed: {done.stderr}")
        return done

    def batch(self, flags: list[object], parallel: int) -> tuple[list[Any], str]:
        done = self.headroom("batch", self.list, *flags, "-np", parallel, "--tokens")
        figures = re.search(r"(\d+ at a time).*decode: \d+ tokens at (\S+ tokens/s)", done.stderr)
        assert figures, done.stderr
        return [json.loads(line) for line in done.stdout.split("\n") if line], ", decode ".join(figures.groups())

    def margin(self, pair: tuple[Any, Any]) -> float:
        """How far under the best logit the worse token is, where two replies first differ."""
        first, second = (row["tokens"] for row in pair)
        shared = os.path.commonprefix([first, second])
        ids, out = (self.folder / f"{pair[0]['index']}.{ending}" for ending in ("ids", "f32"))
        ids.write_text(" ".join(map(str, shared)))
        self.headroom("logits", "--ids", ids, "--out", out, "--device", "cpu")
        size = out.stat().st_size
        logits = np.fromfile(out, "<f4", offset=size - size // len(shared))
        out.unlink()
        return float(logits.max() - logits[[first[len(shared)], second[len(shared)]]].min())

    def compare(self, limits: list[str]) -> bool:
        flags = ["-n", self.args.n, "--temp", 0, "--device", self.args.device, *limits]
        (together, wide), (alone, narrow) = self.batch(flags, 32), self.batch(flags, 1)
        whole = len(together) == len(alone) == self.args.prompts
        runs = [self.headroom("run", "-p", row["prompt"], *flags).stdout.strip() for row in alone[:RUNS]]
        as_run = sum(text == row["text"].strip() for text, row in zip(runs, alone, strict=False))
        differing = [pair for pair in zip(together, alone, strict=False) if pair[0]["tokens"] != pair[1]["tokens"]]
        with one_thread_on_each_core() as pool:
            margins = list(pool.map(self.margin, differing))
        passed = whole and all(margin <= NEAR_TIE for margin in margins)

        lengths = [row["prompt_tokens"] for row in alone]
        print(f"{'ok' if passed else 'FAIL':5}{' '.join(limits) or 'the device limits'}")
        print(f"     {len(together)} rows with prompts of {min(lengths)} to {max(lengths)} tokens: {wide}; {narrow}")
        print(f"     {as_run} of {len(runs)} are as `run` gives them")
        print(f"     {len(margins)} differ, at margins of at most {max(margins, default=0):.3f}", flush=True)
        for (row, _), margin in zip(differing, margins, strict=True):
            if not margin <= NEAR_TIE:
                print(f"     row {row['index']} differs at a margin of {margin:.3f}, over {NEAR_TIE}")
        return passed


def one_thread_on_each_core() -> ThreadPoolExecutor:
    """A process inherits its thread's core, so short ones run side by side and don't crowd each other."""
    if sys.platform != "linux":
        return ThreadPoolExecutor(1)
    cores = sorted(os.sched_getaffinity(0))[:16]
    turns = itertools.cycle(cores)
    return ThreadPoolExecutor(len(cores), initializer=lambda: os.sched_setaffinity(0, [next(turns)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headroom", required=True)
    parser.add_argument("--model", required=True, help="a trained model: a stand-in's logits are all near ties")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("-n", type=int, default=24, help="tokens in each reply")
    args, start = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(args, Path(folder))
        all_limits = [[]] if args.device == "cpu" else [[], ["--limits", "webgpu"]]
        failures = sum(not checks.compare(limits) for limits in all_limits)
    print(f"{failures} failed, in {time.monotonic() - start:.0f} s")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
