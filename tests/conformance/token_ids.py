#!/usr/bin/env python3
"""Check the ids that `headroom tokenize` gives against outside references.

The starter model is always checked against its own tokenizer.json. With --llama, every
tokenizer and pre-tokenizer is checked against llama-tokenize. With --vocabularies, or the variable
HEADROOM_VOCABULARIES, so are llama.cpp's recorded cases. Needs the packages tokenizers (1.0 or later) and gguf.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import gguf
from tokenizers import Tokenizer

STARTER = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"
PRE_TOKENIZERS = ["gpt-2", "smollm", "llama-bpe", "lfm2", "smaug-bpe", "dbrx", "qwen2", "qwen35", "tekken"]
PRE_TOKENIZERS += ["deepseek-r1-qwen", "default"]
BEFORE, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# Byte-level vocabularies write these as themselves, and the other bytes as the letters from U+0100 on.
VISIBLE_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES_BY_LETTER = VISIBLE_BYTES + [byte for byte in range(256) if byte not in VISIBLE_BYTES]
TEKKEN = f"{BEFORE}{UPPER}*{LOWER}+|{BEFORE}{UPPER}+{LOWER}*"
TEKKEN += r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
CASES_AND_MARKS = ("Lu", "Ll", "Lt", "Mn", "Mc", "Me")
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
USER_DEFINED = ["<think>", "</think>"]

ASCII_PIECES = [
    *["the", "The", "capital", "HTTPServer", "camelCase", "snake_case", "a", "I"],
    *["it's", "I'M", "we'll", "They'RE", "'", "''d", "0", "42", "1234567", "3.14159", "1,000", "0x1F"],
    *["fn main() {", "});", "x += y->z[0]", "/* */", "https://a.b/c?d=e", "!!!", "...", "://\n/", "\\n"],
    *[" ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", " \n ", "\r", "\x0b", "\x0c"],
    *CONTROL,
    *USER_DEFINED,
    *["<|im_", "end|>", "<0x41>"],
]
WORLD_PIECES = [
    *["naïve", "e\u0301", "Straße", "İstanbul", "Việt", "Привет", "Ελλάδα", "שלום", "مَرْحَبًا", "नमस्ते", "தமிழ்", "สวัสดี"],
    *[
        "你好，世界。",
        "こんにちは",
        "カタカナー",
        "안녕",
        "ǅ",
        "ʰ",
        "٣٤٥",
        "१२",
        "１２３",
        "½",
        "Ⅷ",
        "x²",
        "“—”",
        "€",
        "▁",
        "Ġ",
    ],
    *["😀", "👩‍👩‍👧", "🇫🇷", "👍🏽", "❤️", "𝒳", "\ufffd", "\ufeff", "\ufdd0", "\U000f0000"],
    *["\xa0", "\x85", "\u2003", "\u2028", "\u3000", "\u200b", "\xad"],
]
CONTROL_BYTES = [chr(code) for code in [*range(32), 127]]

Pair = tuple[str, str]


def generated(rng: random.Random, pieces: list[str], count: int) -> str:
    # A letter goes first, since a byte-order mark there would not be part of the text.
    return "a" + "".join(rng.choice(pieces) + rng.choice(["", "", " "]) for _ in range(count))


class Case(NamedTuple):
    name: str
    model: Path
    text: str
    flags: list[str]
    expected: list[int]


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=900)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def tokenize(command: list[str | Path], model: Path, text: str, flags: list[str]) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text")
        path.write_bytes(text.encode())
        ids: list[int] = json.loads(output(*command, "-m", model, "-f", path, *flags))
        return ids


def starter_cases(headroom: str, rng: random.Random) -> Iterator[Case]:
    model = Path(output(headroom, "pull", STARTER).strip())
    reference = Tokenizer.from_file(model.parent / "checkpoint" / "tokenizer.json").compile()
    # Most living scripts, symbols, emoji and the private planes, unassigned characters included.
    ranges = [
        (0x20, 0x860),
        (0x900, 0xC00),
        (0x2000, 0x2C00),
        (0x3000, 0xA700),
        (0x1F300, 0x1F700),
        (0xF0000, 0x110000),
    ]
    anywhere = [chr(rng.randrange(*rng.choice(ranges))) for _ in range(5000)]
    texts = {
        "no text": "",
        "English and code": generated(rng, ASCII_PIECES, 20_000),
        "many scripts": generated(rng, ASCII_PIECES + WORLD_PIECES, 20_000),
        "control bytes": generated(rng, CONTROL_BYTES + list("!.-=a1 \n"), 20_000),
        "any character": generated(rng, anywhere, 20_000),
        "one long word": "".join(rng.choices("etaoinsh", k=50_000)),
        "long white space": " " * 20_001 + "x" + "\n " * 5000,
    }
    for name, text in texts.items():
        for flags in [], ["--no-parse-special"]:
            expected = list(reference.encode(text, encode_special_tokens=bool(flags)).ids)
            yield Case(f"tokenizer.json: {name}", model, text, flags, expected)


def byte_level_pieces(rng: random.Random) -> tuple[list[str], list[Pair]]:
    """Nearly any two neighbours merge, so that a misplaced cut changes the ids."""
    letters = [chr(code) for code in [*VISIBLE_BYTES, *range(256, 512 - len(VISIBLE_BYTES))]]
    pairs = [(left, right) for left in letters for right in letters]
    rng.shuffle(pairs)
    # No merge makes the last two, so they show whether whole words are looked up.
    return letters + [left + right for left, right in pairs] + ["capital", "Ġthe"], pairs


def character_pieces(rng: random.Random) -> list[str]:
    sample = generated(rng, ASCII_PIECES[:40] + WORLD_PIECES[:20], 2000).replace(" ", "▁")
    return sorted({sample[at : at + rng.randint(1, 5)] for at in range(len(sample))} | {"▁"})


def gemma4_pieces(rng: random.Random) -> tuple[list[str], list[Pair]]:
    """As in the real one, every cut of a token into two others is a merge, and line feeds join only each other."""
    pieces = {piece for piece in character_pieces(rng) if "\n" not in piece} | {"\n", "\n\n"}
    cuts = [(piece[:at], piece[at:]) for piece in sorted(pieces) for at in range(1, len(piece))]
    pairs = [pair for pair in cuts if pieces.issuperset(pair)]
    rng.shuffle(pairs)
    return sorted(pieces), pairs


def write_vocabulary(path: Path, name: str, pieces: list[str], merges: list[Pair], rng: random.Random) -> None:
    out, kind = gguf.GGUFWriter(path, "llama"), gguf.TokenType
    entries = [(text, kind.CONTROL) for text in CONTROL] + [(text, kind.USER_DEFINED) for text in USER_DEFINED]
    entries += [(text, kind.NORMAL) for text in pieces]
    if name in PRE_TOKENIZERS:
        out.add_tokenizer_pre(name)
    else:
        entries += [(f"<0x{byte:02X}>", kind.BYTE) for byte in range(256)]
        out.add_token_scores([-float(rng.randrange(50)) for _ in entries])
    out.add_tokenizer_model("gpt2" if name in PRE_TOKENIZERS else name)
    out.add_token_merges([" ".join(pair) for pair in merges])
    out.add_token_list([text for text, _ in entries])
    out.add_token_types([token_type for _, token_type in entries])
    out.add_bos_token_id(1)
    out.add_eos_token_id(2)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.close()


def has_case_or_mark(piece: str) -> bool:
    return any(not letter.isascii() and unicodedata.category(letter) in CASES_AND_MARKS for letter in piece)


def llama_cases(llama: Path, folder: Path, rng: random.Random) -> Iterator[Case]:
    command: list[str | Path] = [llama / "bin/llama-tokenize", "--ids", "--log-disable", "--no-escape"]
    vocabularies = dict.fromkeys(PRE_TOKENIZERS, byte_level_pieces(rng))
    vocabularies |= {"llama": (character_pieces(rng), []), "gemma4": gemma4_pieces(rng)}
    for name, (pieces, merges) in vocabularies.items():
        model = folder / f"{name}.gguf"
        write_vocabulary(model, name, pieces, merges, rng)
        # llama.cpp approximates Tekken's pattern: it knows the case of ASCII letters only, and no marks.
        world = [piece for piece in WORLD_PIECES if name != "tekken" or not has_case_or_mark(piece)]
        text = generated(rng, ASCII_PIECES + world, 5000)
        for flags in [], ["--no-bos", "--no-parse-special"]:
            yield Case(f"llama-tokenize: {name}", model, text, flags, tokenize(command, model, text, flags))


def tekken_case(folder: Path, rng: random.Random) -> Case:
    """What llama.cpp can't check, against the pattern that Mistral publishes."""
    model, description = folder / "published-tekken.gguf", folder / "tokenizer.json"
    pieces, merges = byte_level_pieces(rng)
    text = generated(rng, [piece for piece in ASCII_PIECES + WORLD_PIECES if "<" not in piece], 5000)
    # With tens of thousands of merges, tokenizers often fails to build its hash table.
    letter_of = dict(zip(BYTES_BY_LETTER, pieces, strict=False))
    neighbours = set(itertools.pairwise(letter_of[byte] for byte in text.encode()))
    merges = [pair for pair in merges if pair in neighbours]
    pieces = pieces[:256] + [left + right for left, right in merges] + pieces[-2:]
    write_vocabulary(model, "tekken", pieces, merges, rng)
    ids = {text: id for id, text in enumerate(CONTROL + USER_DEFINED + pieces)}
    steps = [
        {"type": "Split", "pattern": {"Regex": TEKKEN}, "behavior": "Isolated", "invert": False},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False},
    ]
    bpe = {"type": "BPE", "vocab": ids, "merges": merges, "ignore_merges": True}
    cuts = {"type": "Sequence", "pretokenizers": steps}
    description.write_text(json.dumps({"version": "1.0", "added_tokens": [], "pre_tokenizer": cuts, "model": bpe}))
    expected = list(Tokenizer.from_file(description).compile().encode(text).ids)
    return Case("tokenizer.json: tekken", model, text, ["--no-bos"], expected)


def recorded_cases(folder: Path) -> Iterator[Case]:
    models = sorted(folder.glob("*.gguf"))
    if not models:
        sys.exit(f"{folder} holds no vocabularies")
    for model in models:
        texts = Path(f"{model}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
        for text, line in zip(texts, Path(f"{model}.out").read_text().splitlines(), strict=True):
            yield Case(model.stem, model, text, ["--no-bos", "--no-parse-special"], [int(id) for id in line.split()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headroom", required=True, metavar="BIN")
    parser.add_argument("--llama", type=Path, metavar="PREFIX", help="where llama.cpp is installed")
    parser.add_argument("--vocabularies", type=Path, metavar="FOLDER", help="*.gguf, each with its .inp and .out")
    parser.add_argument("--seed", type=int, default=1)
    parser.set_defaults(vocabularies=os.environ.get("HEADROOM_VOCABULARIES"))
    args = parser.parse_args()

    rng, failures = random.Random(args.seed), 0
    with tempfile.TemporaryDirectory() as folder:
        cases = [*starter_cases(args.headroom, rng), tekken_case(Path(folder), rng)]
        cases += llama_cases(args.llama, Path(folder), rng) if args.llama else []
        cases += recorded_cases(args.vocabularies) if args.vocabularies else []
        for case in cases:
            found = tokenize([args.headroom, "tokenize"], case.model, case.text, case.flags)
            if found != case.expected:
                failures += 1
                at = next(at for at in range(len(found) + 1) if found[at : at + 1] != case.expected[at : at + 1])
                print(f"FAIL {case.name} {case.flags}: from {at}, {found[at:][:8]} for {case.expected[at:][:8]}")
    tokens = sum(len(case.expected) for case in cases)
    print(f"token ids: {len(cases) - failures} of {len(cases)} texts agree ({tokens:,} tokens)")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
