"""The folder `paper/` of a run, with its paragraph of methods and the works that it cites."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from cutline.analysis.result import StudyResult
from cutline.analysis.run_folder import SUPERSEDED, move
from cutline.analysis.tables import SAME_ENTITY
from cutline.core.display import counted
from cutline.core.files import atomic_path, content_digest, file_digest, write_text
from cutline.core.progress import notice
from cutline.core.version import __version__
from cutline.metrics.names import FURTHER_METRICS
from cutline.report.exports import named_parts
from cutline.report.glossary import MIXTURE
from cutline.report.latex import commented, prose
from cutline.report.paper.plots import figure_files
from cutline.report.paper.tables import table_float
from cutline.report.plots import plots_of
from cutline.report.preamble import caveats

PAPER, TELL = "zhang-wan-2023-exploring", "tran-etal-2020-transform"
METRICS = {
    "bleu4": r"BLEU-4 \citep{papineni-etal-2002-bleu}",
    "rouge_l": r"ROUGE-L \citep{lin-2004-rouge}",
    "cider": r"CIDEr-D \citep{vedantam-etal-2015-cider}",
    "meteor": r"METEOR \citep{denkowski-lavie-2014-meteor}",
    "clip_score": r"CLIPScore \citep{hessel-etal-2021-clipscore}",
    "entity_precision": rf"the precision and recall of entities and names \citep{{{TELL}}}",
    "entity_f1": "entity F1",
    "person_f1": "name F1",
    "rare_name_precision": rf"rare-name precision \citep{{{TELL}}}",
    "rare_name_recall": rf"rare-name recall \citep{{{TELL}}}",
}
CLEANINGS = {
    "tell": "Word overlap is counted with punctuation deleted and case kept.",
    "marks": "Word overlap is counted with punctuation deleted, and case and combining marks kept.",
    "characters": "Word overlap is counted with punctuation deleted, and each letter of an "
    "unspaced script as a word.",
}
FURTHER_SETTINGS = ("rare", "training", "meteor", "clip", "photos")
FORMAT_VERSION = 1
PREAMBLE = rf"""% cutline's paper folder, format {FORMAT_VERSION}, on a page of ACL's measures.
% Compile with: pdflatex main && bibtex main && pdflatex main && pdflatex main
\documentclass[11pt,twocolumn]{{article}}
\usepackage[a4paper,margin=2.5cm,columnsep=0.6cm,heightrounded]{{geometry}}
\usepackage[T1]{{fontenc}}
\usepackage{{times,booktabs,graphicx}}
\usepackage[font=small]{{caption}}
\usepackage[round]{{natbib}}
\sloppy
\raggedbottom
"""
FLOATS_AT_ONCE = 12
"""LaTeX can keep only so many waiting for a page."""
WRITTEN = ".written"
"""Holds a digest of each file as cutline wrote it, which tells an author's edits from our own."""


def write_paper(result: StudyResult, folder: Path) -> None:
    files = {n: c.encode() if isinstance(c, str) else c for n, c in _files(result).items()}
    digests = list(map(content_digest, files.values()))
    ours, aside = set(digests), folder.parent / SUPERSEDED / "edited" / folder.name
    with suppress(FileNotFoundError):
        ours.update((folder / WRITTEN).read_text("ascii", "replace").split())
    edited = [n for n in files if (folder / n).is_file() and file_digest(folder / n) not in ours]
    for name in edited:
        move(folder / name, aside / name)
    if edited:
        notice(f"Files in {folder} that may hold your edits moved to {aside}: {', '.join(edited)}.")
    for name, content in files.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(content)
    write_text(folder / WRITTEN, "\n".join(digests))


def _files(result: StudyResult) -> dict[str, str | bytes]:
    provenance, paragraph = result.provenance, methods(result)
    files: dict[str, str | bytes] = {}
    for plot in plots_of(result._exhibits):
        files |= figure_files(plot, provenance)
    keys = {table.key for table in result._exhibits.tables}
    for stem, table in named_parts(result._exhibits.tables):
        files[f"tables/{stem}.tex"] = table_float(stem, table, provenance, keys)
    body = [r"\input{methods}", r"\bibliographystyle{plainnat}", r"\bibliography{references}"]
    waiting = 0
    for name, content in files.items():
        if name.endswith(".tex") and isinstance(content, str):
            body.append(rf"\input{{{name.removesuffix('.tex')}}}")
            if (waiting := waiting + content.count(r"\caption{")) >= FLOATS_AT_ONCE:
                body.append(r"\clearpage")
                waiting = 0
    main = PREAMBLE + "\n".join([r"\begin{document}", *body, r"\end{document}", ""])
    cited = bibliography(paragraph)
    return files | {"methods.tex": paragraph, "references.bib": cited, "main.tex": main}


def _signature(result: StudyResult) -> dict[str, str]:
    """As that of `score`, with the run's seeds. What a result does not record is left out."""
    provenance, scoring = result.provenance, result._exhibits.scoring
    details, has_captions = provenance.details, result._exhibits.has_captions
    settings = {
        "cutline": details.get("cutline", __version__),
        "cleaning": has_captions and scoring.get("cleaning"),
        "tagger": provenance.tagger,
        "matching": has_captions and details.get("matching", "tell"),
        **{name: details.get(name) for name in FURTHER_SETTINGS},
        "samples": provenance.samples.get("test"),
        **{name: scoring.get(name) for name in ("articles", "resamples", "seed")},
        "seeds": ",".join(map(str, provenance.seeds)),
    }
    return {name: str(value) for name, value in settings.items() if value}


def methods(result: StudyResult) -> str:
    settings = _signature(result)
    parts = [f"{name}:{value}" for name, value in settings.items()]
    comments = [r"Needs \usepackage{natbib}", "|".join(parts), *result.provenance.departures]
    typeset = "\\textbar\\allowbreak\n".join(map(prose, parts))
    lines = [
        *commented(comments),
        r"\paragraph{Evaluation.}",
        *_sentences(result, settings),
        "The signature is:",
        "",
        rf"{{\raggedright\noindent\footnotesize\ttfamily {typeset}\par}}",
    ]
    return "\n".join([*lines, ""])


def bibliography(text: str) -> str:
    """The entries that a text cites."""
    entries = files(__package__).joinpath("references.bib").read_text("utf-8").strip().split("\n\n")
    keys = (entry[entry.index("{") + 1 : entry.index(",")] for entry in entries)
    cited = (entry for key, entry in zip(keys, entries, strict=True) if f"{{{key}}}" in text)
    return "\n\n".join(cited) + "\n"


def _sentences(result: StudyResult, settings: dict[str, str]) -> Iterator[str]:
    provenance, exhibits = result.provenance, result._exhibits
    used = {measure.metric for table in exhibits.tables for measure in table.columns}
    tested = counted(provenance.samples.get("test", 0), "photo")
    yield prose(
        f"We evaluate on {tested} of the corpus “{provenance.dataset}” with cutline "
        f"{settings['cutline']},"
    )
    yield rf"whose analyses follow \citet{{{PAPER}}}."
    if exhibits.has_captions:
        uncited = {
            name: prose(label) for name, label in FURTHER_METRICS.items() if name not in METRICS
        }
        *first, last = (text for metric, text in (METRICS | uncited).items() if metric in used)
        yield f"We report {', '.join(first)}{' and ' * bool(first)}{last}, all times 100."
        if cleaning := CLEANINGS.get(settings.get("cleaning", "")):
            yield cleaning
        yield prose(
            f"Entities are tagged by {provenance.tagger} in references and captions alike, and "
            f"match if they have {SAME_ENTITY[settings['matching']]}."
        )
    if any(metric.startswith("log_prob") for metric in used):
        yield "Likelihoods are log-probabilities of the published caption, in nats a caption."
    if provenance.folds:
        yield prose(f"The model is cutline's Mixture: {MIXTURE[0].lower()}{MIXTURE[1:]}")
        yield "Where it writes a caption, it chooses a sentence of the article."
    if any(row.p is not None for row in result.rows):
        count = settings.get("resamples")
        yield (
            f"Differences are tested by a two-sided paired bootstrap over articles"
            f"{f', with {int(count):,} resamples' if count else ''}."
        )
    yield from map(prose, [exhibits.uncertainty, *caveats(provenance)])
