"""What every view says about the data and the captions before it gives a figure."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cutline.analysis.cells import Provenance
from cutline.analysis.measures import counted
from cutline.analysis.result import Absent, Exhibits, Finding

PAPERS_MODELS = {
    "Tell(full)": "The paper's main captioner (Transform and Tell, Tran et al., 2020): a decoder "
    "that writes while attending to the encoded article and photo. “Full” means that it mixes all "
    "the text encoder's layers.",
    "Tell": "Transform and Tell (Tran et al., 2020), reading only the text encoder's last layer "
    "and the start of the article.",
    "Tell(EG+SA)": "Transform and Tell with entity guidance (it is also given the article's "
    "entities as a list) and self-attention in its decoder.",
    "JoGANIC": "A captioner that first predicts which of who, when, where and so on the caption "
    "should hold, and writes to that template (Yang et al., 2021).",
    "JoGANIC(oracle)": "JoGANIC told the true caption's template: an upper bound, not a captioner.",
    "LSTM+RoBERTa": "A recurrent decoder over the encoded article and photo.",
    "Transformer+GloVe": "Transform and Tell's decoder, reading fixed word vectors in place of a "
    "text encoder.",
}


# Where a run's captions came from, as its provenance records it.

GIVEN = "made elsewhere"
"""Begins the detail of each file of captions that was given to the run."""


def is_probe(provenance: Provenance) -> bool:
    return provenance.preset.startswith("none: ")


def was_trained(model: str, provenance: Provenance) -> bool:
    is_given = any(
        name.startswith(f"{model}, ") and detail.startswith(GIVEN)
        for name, detail in provenance.details.items()
    )
    return bool("train" in provenance.samples or provenance.folds) and not is_given


def shrunk_widths(model: str, provenance: Provenance) -> tuple[int, int] | None:
    """Its decoder's and the paper's, if it is one of the paper's models trained smaller."""
    if model not in PAPERS_MODELS or not was_trained(model, provenance):
        return None
    settings = "\n".join(provenance.departures)
    shared = re.search(r"^decoder\.width is (\d+); the paper's is (\d+)", settings, re.MULTILINE)
    if not shared:
        return None
    own = re.search(rf"^models\.{re.escape(model)}\.decoder\.width is (\d+)", settings, re.M)
    ours, papers = int((own or shared)[1]), int(shared[2])
    return (ours, papers) if ours < papers else None


def miniature(provenance: Provenance, exhibits: Exhibits) -> str:
    """A caveat, or empty where no model is a small copy of the paper's."""
    models = (line.cell.model for table in exhibits.tables for line in table.lines)
    small = {m: widths for m in dict.fromkeys(models) if (widths := shrunk_widths(m, provenance))}
    if not small:
        return ""
    name, (ours, papers) = next(iter(small.items()))
    others = " So are the paper's other models." * (len(small) > 1)
    return (
        f"{name} here is a miniature of the paper's model, with a decoder {ours:,} wide where the "
        f"paper's is {papers:,}.{others} The scores are not those of full-size models."
    )


def repeats(provenance: Provenance, exhibits: Exhibits) -> tuple[str, str] | None:
    """What `provenance.seeds` stands for in this run, as a label and a value."""
    seeds = provenance.seeds
    if is_probe(provenance):
        tested = {line.cell.condition for table in exhibits.tables for line in table.lines}
        is_shuffled = seeds and "incongruent" in tested
        return ("Shuffles of the wrong photos", str(len(seeds))) if is_shuffled else None
    if provenance.folds:
        return "Folds", f"{provenance.folds}, by article" + f", dealt {len(seeds)} ways" * (
            len(seeds) > 1
        )
    if "train" not in provenance.samples:
        return ("Files given for a cell", f"up to {len(seeds)}") if len(seeds) > 1 else None
    has_files = any(detail.startswith(GIVEN) for detail in provenance.details.values())
    label = "Seeds, with those of the files given" if has_files else "Training seeds"
    return (label, ", ".join(map(str, seeds))) if seeds else None


# What every view says about the data before it gives a figure.


def scope(provenance: Provenance) -> str:
    if provenance.folds:
        photos = counted(provenance.samples["test"], "photo")
        return f"{provenance.dataset}: {photos}, each tested in one of {provenance.folds} folds"
    tested = counted(provenance.samples.get("test", 0), "test photo")
    trained = provenance.samples.get("train", 0)
    return f"{provenance.dataset}: {tested}" + (
        f", with {trained:,} for training" if trained else ""
    )


def numbered(key: str) -> str:
    """As the paper does, or empty for a table that it lacks."""
    return f"Figure {key[1:]}" if key.startswith("F") else f"Table {key}" * key.isdigit()


def heading(table: Absent) -> str:
    return f"{number} ({table.title})" if (number := numbered(table.key)) else f"“{table.title}”"


def by_model(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Those that are about one model alone."""
    groups = defaultdict(list)
    for finding in findings:
        if finding.role != "comparison":
            groups[finding.model].append(finding)
    return dict(groups)


def caveats(provenance: Provenance) -> list[str]:
    lines = []
    if provenance.is_generated:
        lines.append(
            "Generated data. cutline made up these articles, pictures and captions, so the "
            "figures show how the study works and say nothing about real news."
        )
    if provenance.missing:
        lines.append(
            f"An unfinished study. Its figures leave out {counted(len(provenance.missing), 'cell')}"
            f": {', '.join(provenance.missing)}."
        )
    if provenance.limit is not None:
        lines.append(
            f"A limited run: at most {counted(provenance.limit, 'photo')} from each split."
        )
    if provenance.oracles:
        lines.append(
            f"Oracle templates: {', '.join(provenance.oracles)} is told which kinds of word the "
            "true caption has, so its scores are an upper bound and not a captioner's."
        )
    return [*lines, *provenance.notes]
