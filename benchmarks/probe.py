"""`cutline probe` with SmolVLM-256M on one thread, against the first release.

python benchmarks/probe.py CORPUS [--limit 60]
"""

import argparse
import json
import tempfile
from pathlib import Path

from released import RELEASE, timed, versions

from cutline.models.lookup import SMALL_MODEL

LIKELIHOOD_ONLY = "--likelihood-only"


def replies(run: Path) -> dict[tuple[str, str], tuple[str, float]]:
    """Each caption, and the true one's log-probability."""
    return {
        (file.stem, line["id"]): (line["generation"], sum(t[2] for t in line["log_probs"]))
        for file in (run / "generations").glob("*.seed*.jsonl")
        for line in map(json.loads, file.read_text(encoding="utf-8").splitlines())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--limit", type=int, default=60)
    given = parser.parse_args()
    command = ["-m", "cutline", "probe", SMALL_MODEL, given.corpus, "--limit", given.limit]
    command += ["--condition", "incongruent", "--device", "cpu"]
    with versions() as sources, tempfile.TemporaryDirectory() as folder:
        for version, *flags in ([RELEASE], ["now"], ["now", LIKELIHOOD_ONLY]):
            run, name = Path(folder, version + "".join(flags)), " ".join([version, *flags])
            one_thread = {"OMP_NUM_THREADS": "1"}
            cpu = timed(sources[version], *command, *flags, "-o", run, environment=one_thread).cpu
            found = replies(run)
            if version == RELEASE:
                released, expected = cpu, found
            same = sum(caption == expected[key][0] for key, (caption, _) in found.items())
            gap = max(abs(total - expected[key][1]) for key, (_, total) in found.items())
            captions = "" if flags else f"{same} of {len(expected)} captions the same, "
            print(
                f"{name}: {cpu:.0f} CPU seconds, {released / cpu:.2f} times as fast; "
                f"{captions}log-probabilities within {gap:.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
