"""What showing the time remaining costs a dataset's import, against the first release.

    OMP_NUM_THREADS=1 python benchmarks/import_progress.py [RECORDS]

The records are tiny, so that the cost of each one's bookkeeping shows as much as it can.
"""

import sys
import tempfile
from pathlib import Path

from importing import write_small
from released import RELEASE, timed, versions

with tempfile.TemporaryDirectory() as scratch, versions() as sources:
    folder = Path(scratch)
    write_small(folder / "source", int(sys.argv[1]) if sys.argv[1:] else 10_000)
    for file in ("nytimes.gz", "captioning_dataset.json"):
        command = "-m", "cutline", "import", folder / "source" / file, "-o"
        runs = {name: timed(src, *command, folder / (name + file)) for name, src in sources.items()}
        before, now = runs[RELEASE].cpu, runs["now"].cpu
        print(
            f"{file}: {RELEASE} {before:.1f} s, now {now:.1f} s: {now / before:.2f} times the CPU"
        )
        print(runs["now"].output.partition("\n")[0])
