"""Captioners for the desk's worker to load."""

import os
from pathlib import Path


class Scripted:
    mask = "[MASK]"

    def generate(self, texts, images):
        print("Whatever a model prints is not its answer.")
        with Path(os.environ["DESK_LOG"]).open("a") as log:
            print(os.getpid(), os.nice(0), texts[0].split()[0] if texts[0] else "-", file=log)
        return ["The scripted model wrote this caption." for _ in texts]


def fussy():
    if not Path(os.environ["DESK_LOG"]).exists():
        raise RuntimeError("no weights")
    return Scripted()
