"""The folder `paper/` of a run."""

from contextlib import suppress
from pathlib import Path

from cutline.analysis.result import StudyResult
from cutline.report.exports import named_parts
from cutline.report.figures import plots_of
from cutline.report.paper.figures import figure_files
from cutline.report.paper.methods import bibliography, methods
from cutline.report.paper.tables import table_float
from cutline.runs.folders import SUPERSEDED, move
from cutline.support.files import atomic_path, content_digest, file_digest, write_text
from cutline.support.progress import notice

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
