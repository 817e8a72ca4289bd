#!/usr/bin/env python3
"""Check Headroom against llama.cpp: every architecture and tensor type, and one real model.

The GPU cases fail, and do not skip, when there is no adapter; a software one will do.
The real model is pulled into Headroom's data folder, which HEADROOM_HOME moves.

usage: run.py --llama PREFIX --headroom BIN [--device cpu|gpu]... [--only PATTERN]...
needs: a C compiler, and pip install gguf numpy
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import tensor_types
from compare_logits import Oracle, run
from standin_model import write_stand_in

# The tiny stand-ins to compare, each in F16 and in these presets.
COMMON_TYPES = ("Q8_0", "Q4_0", "Q4_K_M")
ARCHITECTURES = {
    "llama": COMMON_TYPES,
    "llama-factors": (),
    "qwen3": COMMON_TYPES,
    "gemma3": COMMON_TYPES,
    "qwen2": (),
    "qwen3-yarn": (),
    "smollm3": (),
    "mistral3": (),
    "lfm2": ("Q4_K_M",),
    "granitehybrid": ("Q4_K_M",),
    "granitehybrid-one-group": (),
    "qwen35": ("Q4_K_M",),
    "qwen35-draft": (),
    "gemma4": ("Q4_K_M",),
    "gemma4-lean": (),
}
# Past a window, two full chunks and 1,024 positions. Only F16's allowance shows small faults.
LONG, SHORT = 1100, 70
UNDER_WEBGPU_LIMITS = {("llama", "Q4_K_M"), ("qwen3", "F16"), ("gemma3", "Q8_0")}

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"
REAL_TEXT = "The tide turned at six, and by nine the boats were back, low in the water and loud with gulls."
QUESTION, ANSWER = "What is the capital of France?", "Paris"

Check = Callable[[Oracle, str, list[str]], Iterator[bool]]


def stand_in(oracle: Oracle, architecture: str, tensor_type: str) -> Path:
    source, model = (oracle.work / f"{architecture}-{name}.gguf" for name in ("F16", tensor_type))
    if not source.exists():
        write_stand_in(architecture, source)
    if tensor_type in COMMON_TYPES:
        oracle.quantize(source, model, tensor_type)
    return model


def check_stand_in(case: tuple[str, str], oracle: Oracle, headroom: str, devices: list[str]) -> Iterator[bool]:
    model = stand_in(oracle, *case)
    targets = list(devices)
    if "gpu" in devices and case in UNDER_WEBGPU_LIMITS:
        targets.append("gpu --limits webgpu")
    ids = oracle.random_ids(model, LONG if case[1] == "F16" else SHORT)
    yield from oracle.compare(headroom, model, ids, targets)


def check_split_model(oracle: Oracle, headroom: str, devices: list[str]) -> Iterator[bool]:
    """The same logits from a model and from the last of the shards that llama.cpp cuts it into."""
    whole = stand_in(oracle, "llama", "Q8_0")
    run(oracle.prefix / "bin/llama-gguf-split", "--split-max-tensors", 7, whole, oracle.work / "split")
    shard = max(oracle.work.glob("split-*.gguf"))
    oracle.ids.write_text("1 2 3 4")
    for device in devices:
        logits = set()
        for model in (whole, shard):
            run(headroom, "logits", "-m", model, "--ids", oracle.ids, "--out", oracle.out, "--device", device)
            logits.add(oracle.out.read_bytes())
        print(f"{'ok  ' if len(logits) == 1 else 'FAIL'} {shard.name} on {device}", flush=True)
        yield len(logits) == 1


def check_real_model(oracle: Oracle, headroom: str, devices: list[str]) -> Iterator[bool]:
    model = Path(run(headroom, "pull", REAL_MODEL).strip())
    text = oracle.work / "text.txt"
    text.write_text(REAL_TEXT)
    yield from oracle.compare(headroom, model, json.loads(run(headroom, "tokenize", "-m", model, "-f", text)), devices)

    ask = ("-m", model, "-p", QUESTION, "-n", 16, "--temp", 0)
    replies = {device: run(headroom, "run", *ask, "--device", device) for device in devices}
    replies["llama.cpp"] = run(oracle.prefix / "bin/llama-completion", *ask, "--device", "none",
                               "--jinja", "--single-turn", "--no-display-prompt")  # fmt: skip
    for engine, reply in replies.items():
        print(f"{'ok  ' if ANSWER in reply else 'FAIL'} {engine} answers {reply.strip()!r}", flush=True)
        yield ANSWER in reply


def checks_by_name() -> dict[str, Check]:
    cases = [(architecture, name) for architecture, presets in ARCHITECTURES.items() for name in ("F16", *presets)]
    checks: dict[str, Check] = {":".join(case): partial(check_stand_in, case) for case in cases}
    return checks | tensor_types.CHECKS | {"split": check_split_model, "real": check_real_model}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama", required=True, type=Path)
    parser.add_argument("--headroom", required=True)
    parser.add_argument("--device", action="append", choices=("cpu", "gpu"))
    parser.add_argument("--only", action="append", metavar="PATTERN", help="as gemma3:F16, 'qwen3:*', split or real")
    args = parser.parse_args()

    known = checks_by_name()
    chosen = [check for name, check in known.items() if any(fnmatch(name, only) for only in args.only or ["*"])]
    if not chosen:
        sys.exit(f"--only matches none of: {', '.join(known)}")
    with tempfile.TemporaryDirectory() as folder:
        setup = (Oracle(args.llama, Path(folder)), args.headroom, args.device or ["cpu", "gpu"])
        verdicts = [verdict for check in chosen for verdict in check(*setup)]
    print(f"{sum(verdicts)} of {len(verdicts)} checks pass")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
