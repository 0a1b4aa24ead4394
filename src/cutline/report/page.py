"""A result as one offline HTML page."""

import base64
import io

import jinja2
from PIL import Image

from cutline.corpus.store import Corpus
from cutline.report import plots, preamble
from cutline.study.analysis import wording
from cutline.study.analysis.measures import Measure
from cutline.study.result import StudyResult

PHOTO_PIXELS = 480
"""With the gallery's bounds this keeps the page under 10 MB, even for photos of pure noise."""


def render_page(result: StudyResult, corpus: Corpus) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cutline.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=wording.points,
        interval=wording.interval,
        p_value=wording.p_value,
        capitalised=wording.capitalised,
        measure=lambda finding: Measure(finding.metric, finding.subset).name,
        photo=lambda id: _data_url("image/jpeg", _thumbnail(corpus.image(id))),
        scores_panel=lambda *place: _data_url("image/svg+xml", plots.scores_panel(*place)),
        effect_strip=lambda finding: _data_url("image/svg+xml", plots.effect_strip(finding)),
    )
    return environment.get_template("report.html").render(
        findings=result.findings,
        provenance=result.provenance,
        exhibits=result._exhibits,
        scope=preamble.scope(result.provenance),
        caveats=preamble.caveats(result.provenance),
    )


def _thumbnail(image: Image.Image) -> bytes:
    small = image.convert("RGB")
    small.thumbnail((PHOTO_PIXELS, PHOTO_PIXELS))
    file = io.BytesIO()
    # The page enlarges small pictures, which would show subsampled colour as blotches.
    small.save(file, "JPEG", quality=85, subsampling="4:4:4" if max(small.size) <= 256 else "4:2:0")
    return file.getvalue()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
