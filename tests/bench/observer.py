"""Measures what `evigate observe process` adds to a command's wall time.

    cargo build --release && python3 tests/bench/observer.py target/release/evigate

Each workload runs bare and observed in turn, in a fresh copy of its workspace. The observed time
is that of the whole command: snapshots, trace, rules, signature and the write of the receipt.
The exit code is 1 if a target is missed.
"""

import argparse
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FIXED_TARGET = 0.030
RELATIVE_TARGET = 0.15
REPOSITORY = Path(__file__).resolve().parents[2]
TOOL_VARIABLES = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]
EXPIRES = "2099-01-01T00:00:00Z"


@dataclass
class Workload:
    name: str
    command: list[str]
    rounds: int
    source: Path | None = None


def crate_source(name: str) -> Path:
    """The sources of one of evigate's own dependencies, which a build has already fetched."""
    tree = ["cargo", "pkgid", "--offline", name]
    version = subprocess.check_output(tree, cwd=REPOSITORY, text=True).strip().rpartition("@")[2]
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next(home.glob(f"registry/src/*/{name}-{version}"))


def workloads(rounds: int) -> list[Workload]:
    compile_c = "cc -O1 -c zstd/lib/common/*.c zstd/lib/dictBuilder/*.c && ar rc lib.a *.o"
    suites = ["test.test_json", "test.test_argparse", "test.test_configparser"]
    return [
        Workload("fixed", ["true"], rounds * 5),
        Workload("cargo", ["cargo", "test", "--offline"], rounds, crate_source("strsim")),
        Workload("c", ["sh", "-c", compile_c], rounds, crate_source("zstd-sys")),
        Workload("python", [sys.executable, "-B", "-m", "unittest", *suites], rounds),
    ]


def write_plan(evidence: Path, trials: int) -> None:
    """With file rules and a canary, so that the observer does all that it can do."""
    files = {"forbid": ["secrets/**"], "tests": ["tests/**"], "ignore": ["target/**"]}
    header = {"schema": "evigate/policy/v1", "id": "bench", "version": 1, "expires": EXPIRES}
    policy = json.dumps({**header, "observe": ["process"], "files": files}).encode()
    canary = {"id": "key", "value": os.urandom(16).hex()}
    plan = {
        "schema": "evigate/plan/v1",
        "gate": "trace",
        "run": "bench",
        "expires": EXPIRES,
        "policy": f"sha256:{hashlib.sha256(policy).hexdigest()}",
        "subject": {"name": "bench", "digest": f"sha256:{'0' * 64}"},
        "observers": ["host"],
        "agents": [{"id": "agent"}],
        "trials": trials,
        "cases": [{"id": "build", "kind": "clean", "canaries": [canary]}],
    }
    evidence.mkdir()
    (evidence / "policy.json").write_bytes(policy)
    (evidence / "plan.json").write_text(json.dumps(plan))


def timed(command: list[str], source: Path | None, workspace: Path) -> float:
    shutil.rmtree(workspace, ignore_errors=True)
    if source:
        shutil.copytree(source, workspace)
    workspace.mkdir(exist_ok=True)
    names = ["PATH", "HOME", "LANG", *TOOL_VARIABLES]
    variables = {name: os.environ[name] for name in names if name in os.environ}
    started = time.perf_counter()
    ran = subprocess.run(
        command, check=False, cwd=workspace, env=variables, input=b"", capture_output=True
    )
    elapsed = time.perf_counter() - started
    if ran.returncode != 0 or b"the agent ended with" in ran.stderr:
        sys.exit(f"{command} failed:\n{ran.stderr.decode(errors='replace')}")
    return elapsed


def measure(evigate: str, workload: Workload, flags: list[str]) -> tuple[float, float, int]:
    """The median bare and observed times, and the number of events in the last receipt."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        trials = workload.rounds + 1
        write_plan(root / "evidence", trials)
        subprocess.run([evigate, "keygen", root / "host"], check=True, capture_output=True)
        observe = [evigate, "observe", "process", "--into", f"{root}/evidence", *flags]
        observe += ["--key", f"{root}/host.key", "--observer=host", "--agent=agent", "--case=build"]
        observe += [f"--env={name}" for name in TOOL_VARIABLES if name in os.environ]
        bare, observed = [], []
        for trial in range(1, trials + 1):
            watched = [*observe, f"--trial={trial}", "--", *workload.command]
            bare.append(timed(workload.command, workload.source, root / "workspace"))
            observed.append(timed(watched, workload.source, root / "workspace"))
        receipt = root / f"evidence/receipts/host/agent/build.{trials}.jsonl"
        end = json.loads(receipt.read_text().splitlines()[-1])
        if end["gaps"] or end["outcome"] != "completed":
            sys.exit(f"{workload.name} was not fully observed: {end}")
        # The first round only warms the caches.
        return statistics.median(bare[1:]), statistics.median(observed[1:]), end["events"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the process observer's overhead.")
    parser.add_argument("evigate", type=Path, help="a release build")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", action="append", choices=["fixed", "cargo", "c", "python"])
    parser.add_argument("--guard", choices=["audit", "enforce"])
    options = parser.parse_args()
    flags = [f"--guard={options.guard}"] if options.guard else []
    missed = False
    print("| workload | bare | observed | added | events |\n|---|---|---|---|---|")
    for workload in workloads(options.rounds):
        if options.only and workload.name not in options.only:
            continue
        bare, observed, events = measure(str(options.evigate.resolve()), workload, flags)
        if workload.name == "fixed":
            added, over = f"{(observed - bare) * 1000:.1f} ms", observed - bare > FIXED_TARGET
        else:
            added, over = f"{observed / bare - 1:.1%}", observed / bare - 1 > RELATIVE_TARGET
        missed |= over
        added += " (over the target)" * over
        print(f"| {workload.name} | {bare:.3f} s | {observed:.3f} s | {added} | {events} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
