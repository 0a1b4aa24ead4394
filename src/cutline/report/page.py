"""A result as one offline HTML page."""

import base64
import io
from functools import cache

import jinja2
from PIL import Image

from cutline.conditions.covers import paint
from cutline.corpus.sample import Box
from cutline.corpus.store import Corpus
from cutline.report import plots, preamble
from cutline.report.figures import plots_of
from cutline.report.published import published_for
from cutline.study.analysis import wording
from cutline.study.analysis.measures import Measure
from cutline.study.analysis.remarks import verdict
from cutline.study.result import StudyResult

MAX_BYTES = 10_000_000
PHOTO_PIXELS = 400


def render_page(result: StudyResult, corpus: Corpus) -> str:
    provenance, exhibits = result.provenance, result._exhibits

    @cache
    def photo(id: str, people: tuple[Box, ...] = ()) -> str:
        image = paint(corpus.image(id).convert("RGB"), "cover", people, provenance.cover_colour)
        return _data_url("image/jpeg", _thumbnail(image))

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
        verdict=verdict,
        measure=lambda finding: Measure(finding.metric, finding.subset).name,
        photo=photo,
        dot_plot=cache(lambda panel: _data_url("image/svg+xml", plots.dot_plot(panel))),
        effect_strip=cache(lambda found: _data_url("image/svg+xml", plots.effect_strip(found))),
    )
    environment.globals.update(
        findings=result.findings,
        provenance=provenance,
        exhibits=exhibits,
        plots=list(plots_of(exhibits)),
        published=None if provenance.is_generated else published_for(provenance.dataset),
        scope=preamble.scope(provenance),
        caveats=preamble.caveats(provenance),
    )
    template, examples = environment.get_template("report.html"), exhibits.gallery.examples
    # Only the gallery grows with the corpus, so it is what gives way.
    while len((page := template.render(examples=examples)).encode()) >= MAX_BYTES and examples:
        examples = examples[: len(examples) * 3 // 4]
    return page


def _thumbnail(image: Image.Image) -> bytes:
    image.thumbnail((PHOTO_PIXELS, PHOTO_PIXELS))
    file = io.BytesIO()
    # The page enlarges small pictures, which would show subsampled colour as blotches.
    image.save(file, "JPEG", quality=85, subsampling="4:4:4" if max(image.size) <= 256 else "4:2:0")
    return file.getvalue()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
