"""`cutline demo` as the first release and as this checkout, alone and beside busy processes.

python benchmarks/demo.py [--limit N] [--busy N] [--only-now]

With --busy, each version runs alone and then beside that many processes that only spin. Its fair
share of the cores is then its own threads' among all that are running.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from released import RELEASE, Timed, timed, versions

from cutline.core.resources import cores


def demo(source: Path, limit: int | None, busy: int) -> Timed:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        with tempfile.TemporaryDirectory() as run:
            done = timed(
                source, "-m", "cutline", "demo", "-o", run, *["--limit", limit] * bool(limit)
            )
            print(
                f"  {done.clock:.0f} s, {done.cpu:.0f} s of CPU; {stages(done)}; {gains(Path(run))}"
            )
            return done
    finally:
        for spinner in spinners:
            spinner.kill()


def stages(done: Timed) -> dict[str, int]:
    seconds: dict[str, int] = {}
    for stage, *clock in re.findall(r"^(.+): \d+ done in (\d+):(\d+):(\d+)$", done.output, re.M):
        spent = sum(int(part) * unit for part, unit in zip(clock, (3600, 60, 1), strict=True))
        seconds[stage] = seconds.get(stage, 0) + spent
    return {stage: spent for stage, spent in seconds.items() if spent > 2}


def gains(run: Path) -> dict[str, float]:
    """The photo's gain in recall of in-context names, under each condition."""
    with (run / "results.csv").open(encoding="utf-8-sig") as file:
        return {
            row["condition"]: round(float(row["value"]), 1)
            for row in csv.DictReader(file)
            if (row["table"], row["subset"], row["metric"])
            == ("probes", "in_context", "person_recall_gain")
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--busy", type=int, default=0)
    parser.add_argument("--only-now", action="store_true")
    given, alone = parser.parse_args(), {}
    with versions() as sources:
        for name in ["now"] if given.only_now else sources:
            print(f"{name}, on {cores()} cores", flush=True)
            alone[name] = demo(sources[name], given.limit, 0).clock
            if given.busy:
                slowed = demo(sources[name], given.limit, given.busy).clock / alone[name]
                fair = (cores() + given.busy) / cores()
                print(
                    f"  Beside {given.busy}: {slowed:.2f} times as long. A fair share is {fair:g}."
                )
    if RELEASE in alone:
        print(f"Now is {alone[RELEASE] / alone['now']:.2f} times as fast.")


if __name__ == "__main__":
    main()
