"""The paper's Table 1 for a corpus, with no study."""

from cutline.analysis.describe import describe
from cutline.conditions.source import Reader, Subset
from cutline.encoders.subwords import Subwords
from cutline.scoring.uncertainty import Estimate
from cutline.study.evidence import Survey
from cutline.study.preflight import annotators_for
from cutline.study.preset import Preset
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.progress import notice

NAMES = {
    ("full_article", "entity_match_rate"): "entities_in_article",
    ("limited_context", "entity_match_rate"): "entities_in_context",
}


def measure_corpus(
    subset: Subset, split: str, preset: Preset
) -> tuple[dict[str, Estimate], str | None]:
    """The measures by name, and the tagger's signature. What lacks its model is left out."""
    annotators = annotators_for(preset, subset.corpus)
    tagger = annotators.tagger
    try:
        hub.fetch_all(tagger.hub_models)
        count_tokens = Subwords(preset.text_encoder).count
    except InputError as error:
        notice(f"Only counts are given. {error}")
        return {}, None
    finds_people = True
    if not subset.corpus.supplies_boxes:
        try:
            hub.fetch(preset.detector.name)
        except InputError as error:
            notice(f"People are not counted. {error}")
            finds_people = False
    reader = Reader(subset, preset.context, count_tokens, annotators)
    evidence = Survey(reader, preset.probes, (), preset.crop, finds_people).evidence(split)
    measures = {
        NAMES.get(key, key[1]): Estimate(found.value, found.low, found.high)
        for key, found in describe(evidence).items()
    }
    return measures, tagger.signature
