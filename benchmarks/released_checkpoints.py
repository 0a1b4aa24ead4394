"""Each of Tell's variants at full size, from a `best.th` of random weights to captions.

    python benchmarks/released_checkpoints.py [VARIANT...]

It downloads RoBERTa-large, and takes 3 GB of disk at a time. The captions are nonsense.
"""

import gc
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors import safe_open

import cutline

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import released_folders as released

TOKENS = 4


def run(variant: int, encoders: dict[str, torch.Tensor], corpus: Path, work: Path) -> str:
    sizes, name = released.Sizes(), released.VARIANTS[variant]
    config = released.configuration(variant, "nytimes", sizes)
    released.write_release(work / name, config, released.model_tensors(variant, sizes, encoders))
    os.environ["CUTLINE_CACHE"] = str(work / "cache")
    started = time.process_time()
    file = cutline.generate(work / name, corpus, work / "captions.jsonl", max_tokens=TOKENS)
    seconds = time.process_time() - started
    captions = [json.loads(line)["generation"] for line in file.read_text().splitlines()]
    assert len(captions) == 2 and all(captions)
    [weights] = work.glob("cache/released/*/model.safetensors")
    with safe_open(weights, "pt") as stored:
        keys = [key for key in stored.keys() if key.startswith("decoder.")]  # noqa: SIM118
        count = sum(torch.Size(stored.get_slice(key).get_shape()).numel() for key in keys)
    given = (work / name / "serialization/best.th").stat().st_size / 1e9
    kept = sum(file.stat().st_size for file in weights.parent.rglob("*.safetensors")) / 1e9
    return (
        f"{name}: {count:,} decoder parameters, {given:.2f} GB converted to {kept:.2f} GB, "
        f"{seconds:.0f} CPU seconds, {captions[0]!r}"
    )


def main() -> None:
    torch.manual_seed(0)
    encoders = released.encoder_tensors(released.resnet_of(released.Sizes()), released.Sizes())
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus"
        cutline.import_corpus(released.write_dump(Path(folder) / "download"), corpus)
        for variant in map(int, sys.argv[1:] or released.VARIANTS):
            with tempfile.TemporaryDirectory() as work:
                print(run(variant, encoders, corpus, Path(work)), flush=True)
            gc.collect()  # a model and its encoders refer to each other
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
