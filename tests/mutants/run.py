"""Mutation testing of `trust`, `verify` and `gate`. Prints the mutants that no test notices.

    pip install tree-sitter tree-sitter-rust && python3 tests/mutants/run.py

cargo-mutants builds once for each mutant, which takes a day here. This builds once for all, in
`target/mutants`, and runs each against only the tests in which it would make a difference.
It includes the ignored tests, so it needs what `.ci/run` installs.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutate import Mutant, instrument

REPOSITORY = Path(__file__).resolve().parents[2]
COPY = REPOSITORY / "target/mutants"
MODULES = ["trust", "verify", "gate"]
TESTS = ["gate::", "sigstore::", "trust::", "verify::", "collect::keys"]
# These take seconds each, and the others reach all that they do.
SLOW = ("gate::properties", "gate::faults::a_file_that_changes", "sigstore::cosign")


@dataclass
class Test:
    command: list[str]
    seconds: float
    reaches: set[int]


def cargo(*arguments: str) -> list[dict[str, Any]]:
    command = ["cargo", *arguments, "--message-format=json"]
    output = subprocess.run(command, check=False, cwd=COPY, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def blamed(message: dict[str, Any]) -> int:
    """The mutant whose switch is nearest before the end of a compiler error."""
    span = next(span for span in message["spans"] if span["is_primary"])
    code = (COPY / span["file_name"]).read_bytes()[: span["byte_end"]]
    return int(re.findall(rb"switch::\w+\((\d+)", code)[-1])


def build() -> tuple[dict[int, Mutant], list[str]]:
    """The mutants that compile, and the test programs."""
    for name in ("src", "tests", "fixtures", "keys", "docs"):
        shutil.copytree(REPOSITORY / name, COPY / name, dirs_exist_ok=True)
    for name in ("Cargo.toml", "Cargo.lock", "README.md"):
        shutil.copy(REPOSITORY / name, COPY)
    shutil.copy(REPOSITORY / "tests/mutants/switch.rs", COPY / "src")
    with (COPY / "src/lib.rs").open("a") as library:
        library.write("mod switch;\n")
    files = [path for name in MODULES for path in sorted(REPOSITORY.glob(f"src/{name}/*.rs"))]
    unfit: set[int] = set()
    while True:
        mutants: list[Mutant] = []
        for path in files:
            name = str(path.relative_to(REPOSITORY))
            (COPY / name).write_text(instrument(name, path.read_bytes(), mutants, unfit))
        said = cargo("test", "--no-run")
        messages = [line["message"] for line in said if "message" in line]
        errors = [it for it in messages if it["level"] == "error" and it["spans"]]
        if not errors:
            programs = [it["executable"] for it in said if it.get("profile", {}).get("test")]
            return {n: it for n, it in enumerate(mutants) if n not in unfit}, programs
        unfit |= set(map(blamed, errors))


def passes(command: list[str], seconds: float, **variables: str) -> bool:
    environment = {**os.environ, **variables, "INSTA_UPDATE": "no"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=COPY, env=environment, stdout=quiet, stderr=quiet, start_new_session=True
    ) as test:
        try:
            return test.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            os.killpg(test.pid, signal.SIGKILL)
            return False


def survey(program: str, name: str) -> Test:
    command, log = [program, "--include-ignored", "--exact", name], COPY / f"{name}.log"
    log.write_text("")
    started = time.monotonic()
    if not passes(command, 600, MUTANT_LOG=str(log)):
        raise SystemExit(f"{name} fails without a mutant")
    return Test(command, time.monotonic() - started, set(map(int, log.read_text().split())))


def main() -> None:
    mutants, programs = build()
    listed = [
        (program, line.removesuffix(": test"))
        for program in programs
        for line in subprocess.check_output([program, "--list", *TESTS], text=True).splitlines()
        if line.endswith(": test") and not line.startswith(SLOW)
    ]
    kills: dict[str, Counter[int]] = {mutant.file: Counter() for mutant in mutants.values()}

    def survives(number: int) -> bool:
        """A test that has caught a neighbour is tried first."""
        killers = kills[mutants[number].file]
        reaching = [(n, test) for n, test in enumerate(tests) if number in test.reaches]
        for n, test in sorted(reaching, key=lambda it: it[1].seconds / (1 + 4 * killers[it[0]])):
            if not passes(test.command, 10 + 10 * test.seconds, MUTANT=str(number)):
                killers[n] += 1
                return False
        mutant = mutants[number]
        print(f"{number} {mutant.file}:{mutant.line}: {mutant.change}", flush=True)
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tests = list(pool.map(lambda test: survey(*test), listed))
        print(f"{sum(pool.map(survives, mutants))} of {len(mutants)} mutants survive")


if __name__ == "__main__":
    main()
