"""A result as one offline HTML page."""

from functools import cache

from cutline.analysis import wording
from cutline.analysis.measures import Measure
from cutline.analysis.remarks import verdict
from cutline.analysis.result import StudyResult
from cutline.conditions.boxes import filled
from cutline.corpus.sample import Box
from cutline.corpus.store import Corpus
from cutline.report import markup, plots, preamble
from cutline.report.figures import plots_of
from cutline.report.published import published_for

MAX_BYTES = 10_000_000


def render_page(result: StudyResult, corpus: Corpus) -> str:
    provenance, exhibits = result.provenance, result._exhibits

    @cache
    def photo(id: str, people: tuple[Box, ...] = ()) -> str:
        image = filled(corpus.image(id), people, provenance.cover_colour)
        return markup.data_url("image/jpeg", markup.thumbnail(image))

    models = preamble.by_model([*result.findings, *result.other_findings])
    is_comparable = exhibits.has_captions and not provenance.is_generated
    environment = markup.environment()
    environment.filters.update(
        interval=wording.interval,
        p_value=wording.p_value,
        capitalised=wording.capitalised,
        verdict=verdict,
        measure=lambda finding: Measure(finding.metric, finding.subset).name,
        photo=photo,
        numbered=preamble.numbered,
        heading=preamble.heading,
        dot_plot=cache(lambda panel: markup.data_url("image/svg+xml", plots.dot_plot(panel))),
        loss_plot=cache(lambda curves: markup.data_url("image/svg+xml", plots.loss_plot(curves))),
        effect_strip=cache(
            lambda found: markup.data_url("image/svg+xml", plots.effect_strip(found))
        ),
    )
    environment.globals.update(
        findings=next(iter(models.values()), []),
        other_models=dict(list(models.items())[1:]),
        comparisons=[one for one in result.findings if one.role == "comparison"],
        provenance=provenance,
        exhibits=exhibits,
        curves=result._curves,
        plots=list(plots_of(exhibits)),
        published=published_for(provenance.dataset) if is_comparable else None,
        scope=preamble.scope(provenance),
        caveats=preamble.caveats(provenance),
    )
    template, examples = environment.get_template("report.html"), exhibits.gallery.examples
    # Only the gallery grows with the corpus, so it is what gives way.
    while len((page := template.render(examples=examples)).encode()) >= MAX_BYTES and examples:
        examples = examples[: len(examples) * 3 // 4]
    return page
