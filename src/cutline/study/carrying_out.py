"""Any study from start to result, be its fits trained here or ready-made."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cutline.analysis.analyse import analyse
from cutline.analysis.result import StudyResult
from cutline.conditions.registry import ProbeSettings
from cutline.conditions.source import Reader, Subset
from cutline.models.floor import floor_caption
from cutline.runs.cells import FLOOR, Cell, Design, Generations, Provenance
from cutline.runs.folders import VIEWS, RunFolder
from cutline.scoring.generations import Generation, write_generations
from cutline.study.curves import curves_of
from cutline.study.evidence import gather_evidence
from cutline.support import team
from cutline.support.locks import held
from cutline.training.fit import Fit


@dataclass(frozen=True, kw_only=True)
class Study:
    provenance: Provenance
    configuration: dict[str, Any]
    key: str
    """Of its report."""
    files: Generations
    """Every cell's, whether or not it is written yet."""
    write: Callable[[], None]
    """Writes this job's share of them."""
    reader: Reader
    probes: ProbeSettings
    conditions: Collection[str]
    crop: float | None
    covers_people: bool
    design: Design = field(default_factory=Design)
    fits: Sequence[Fit] = ()


def carry_out(study: Study, run: RunFolder, publish: Callable[[StudyResult], None]) -> StudyResult:
    """Do this job's work, then analyse whichever cells any job has finished."""
    reader, corpus = study.reader, study.reader.subset.corpus
    for view in VIEWS:  # an unfinished run must not show the results of other settings
        run.claim(view, study.key)
    run.describe(asdict(study.provenance) | study.configuration)
    # First, so that a tagger or detector that cannot work fails before hours of training.
    finds_people = study.covers_people or corpus.supplies_boxes
    evidence = gather_evidence(reader, study.probes, study.conditions, study.crop, finds_people)
    study.write()
    files = {**study.files, Cell(FLOOR): {0: _write_floor(reader.subset, run)}}
    run.set_aside_unclaimed("generations")
    # Jobs report in turn, so the last report to be written has seen every cell.
    with held(run.path, "report"):
        paths = [path for seeds in files.values() for path in seeds.values()]
        missing = team.led(lambda: tuple(path.stem for path in paths if not path.is_file()))
        finished = {
            cell: written
            for cell, seeds in files.items()
            if (written := {n: path for n, path in seeds.items() if path.stem not in missing})
        }
        provenance, tagger = replace(study.provenance, missing=missing), reader.annotators.tagger
        result = analyse(corpus, evidence, finished, tagger, provenance, study.design)
        result = replace(result, _curves=curves_of(study.fits, run.path))
        team.led(lambda: publish(result))
    return result


def _write_floor(subset: Subset, run: RunFolder) -> Path:
    path = run.claim("generations/floor.jsonl", subset.key)
    if not team.led(path.is_file):
        samples = (subset.corpus.sample(entry.id) for entry in subset.entries["test"])
        lines = (Generation(s.id, s.article_id, (s.caption,), floor_caption(s)) for s in samples)
        team.led(lambda: write_generations(path, lines))
    return path
