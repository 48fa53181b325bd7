"""Damaged files are refused with a message, or compile; none crashes the command.

As a script, it runs libFuzzer from the same samples: test_fuzz.py FUZZER SECONDS [READER...]
`./dev fuzz` builds the fuzzer and calls this.
"""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import intrinsic_calls
import pytest
import random_ir
import viper_cases
from test_random_ir import GENERATORS
from toolchain import CHECKED, COMMAND, ROOT, attempt

TESTS = ROOT / "tests"
LARGEST = 6000
SUFFIXES = {"ir": ".ll", "bitcode": ".bc", "mir": ".mir", "elf": ".o", "viper": ".vp"}
PRODUCTS = {"bitcode": ["--emit=bc"], "mir": ["--emit=gmir", "--emit=mir"], "elf": ["-c"]}


def ir_samples():
    """The small files whole, and each function of the optimiser's tests alone."""
    for folder in ("run", "text", "opt"):
        for path in sorted((TESTS / folder).glob("*.ll")):
            text = path.read_text()
            if len(text) <= LARGEST:
                yield text
                continue
            head = "".join(re.findall(r"^(?:declare|@|%|!|attributes).*\n", text, re.M))
            yield from (
                head + each for each in re.findall(r"^define .*?^}\n", text, re.M | re.S)[:12]
            )


def generated_samples():
    """A call of each intrinsic, and the smallest of some random programs."""
    yield from intrinsic_calls.functions(random.Random(0))
    for function_class in GENERATORS.values():
        programs = (random_ir.program(seed, function_class, 1) for seed in range(40))
        yield from sorted(programs, key=len)[:8]


def write_samples(reader, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if reader == "viper":
        texts = [text for text in viper_cases.CASES.values() if "#file " not in text]
    else:
        texts = [*ir_samples(), *generated_samples()]
    samples = []
    for number, text in enumerate(texts):
        if reader not in PRODUCTS:
            samples.append(folder / f"{number}{SUFFIXES[reader]}")
            samples[-1].write_text(text)
            continue
        product = PRODUCTS[reader][number % len(PRODUCTS[reader])]
        path = folder / f"{number}{SUFFIXES[reader]}"
        command = [COMMAND, "build", "-O0", product, "-", "-o", path]
        if subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0:
            samples.append(path)
    return samples


def damage(data, rng):
    """Text keeps most of its words whole, so that the damage reaches past the parser."""
    pieces = re.split(rb"(\s+)", data) if data.isascii() else [bytes([byte]) for byte in data]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, choice = rng.randrange(len(pieces)), rng.random()
        if choice < 0.6:
            pieces[at] = rng.choice(pieces)
        elif choice < 0.9:
            number = str(rng.choice([0, 1, -1, 63, 64, 2**31, 2**64])).encode()
            pieces[at] = re.sub(rb"\d+", number, pieces[at]) if data.isascii() else rng.randbytes(1)
        else:
            del pieces[at + 1 : at + rng.choice([2, 9, len(pieces)])]
    return b"".join(pieces)


@pytest.mark.parametrize("reader", ["ir", "bitcode", "mir"])
def test_damaged_files_never_crash_the_command(tmp_path, reader):
    rng = random.Random(reader)
    samples = write_samples(reader, tmp_path)
    assert len(samples) > 20
    statuses = []
    for number in range(400):
        damaged = tmp_path / f"damaged{SUFFIXES[reader]}"
        damaged.write_bytes(damage(rng.choice(samples).read_bytes(), rng))
        flags = ("-O2" if number % 2 else "-O0", "--target=x86_64-linux-gnu")
        outcome = attempt(COMMAND, "build", "-S", *flags, damaged, "-o", "-", timeout=30)
        assert outcome.status in (0, 1), (number, outcome.describe())
        assert outcome.status == 0 or outcome.errors.startswith(str(damaged))
        statuses.append(outcome.status)
    assert set(statuses) == {0, 1}


@pytest.mark.parametrize("seed", range(2))
def test_intrinsics_of_any_types_compile_or_are_refused(dropforge, target, level, seed):
    statuses = set()
    for text in intrinsic_calls.functions(random.Random(f"{target.name} {level} {seed}")):
        result = dropforge("build", "-S", level, *target.flags, CHECKED, "-", "-o", "-", input=text)
        assert result.returncode in (0, 1), text
        assert "InternalError" not in result.stderr, text
        statuses.add(result.returncode)
    assert statuses == {0, 1}


def test_a_vector_is_no_argument_for_a_scalar_intrinsic(dropforge):
    text = "define i16 @f(<2 x float> %v) {\n%r = call i16 @llvm.convert.to.fp16(<2 x float> %v)\n"
    result = dropforge("build", "-S", "-", "-o", "-", input=text + "ret i16 %r }")
    assert "the intrinsic cannot have the type i16 (<2 x float>)" in result.stderr


def main():
    fuzzer, seconds, *readers = sys.argv[1:]
    for reader in readers or SUFFIXES:
        corpus = Path(fuzzer).parent / "corpus" / reader
        write_samples(reader, corpus)
        options = [f"-max_total_time={seconds}", f"-max_len={LARGEST * 2}", "-timeout=20"]
        options += [
            f"-artifact_prefix={corpus}-",
            "-rss_limit_mb=4096",
            "-verbosity=0",
            "-print_final_stats=1",
        ]
        environment = os.environ | {"DROPFORGE_READER": reader}
        if subprocess.run([fuzzer, *options, corpus], env=environment).returncode != 0:
            return 1
        print(f"{reader}: clean for {seconds} seconds", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
