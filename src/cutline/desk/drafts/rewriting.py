"""Asking a model for grammar, and verifying that it supplied nothing else."""

import re

from rapidfuzz.distance import OSA

from cutline.desk.notes.brief import Brief
from cutline.desk.text.lexicon import content_words, is_common, is_plain, lemma, stem
from cutline.metrics.mentions import TOKEN, sentences

EXAMPLES = {
    "Ana Reyes and Bo Lind cutting ribbon with crew; new ferry": (
        "Ana Reyes and Bo Lind cut a ribbon with the crew of the new ferry."
    ),
    "volunteers filling sandbags river bank during flood": (
        "Volunteers fill sandbags on the river bank during a flood."
    ),
    "Tom Okafor owner Hill Farm, in barn": "Tom Okafor, owner of Hill Farm, is pictured in a barn.",
    "jars of honey on shelf, farm shop": "Jars of honey are seen on a shelf at a farm shop.",
    "school choir group photo after concert 2 teachers at back": (
        "A school choir poses for a group photo after a concert, with 2 teachers at the back."
    ),
    "Mayor Li Wei at podium talks budget, full hall": (
        "Mayor Li Wei talks about the budget at a podium in a full hall."
    ),
}
INSTRUCTION = (
    "Rewrite a photographer's notes as one sentence in the present tense. Keep their words and "
    "names, add no facts, and reply with the sentence alone."
)
ALT_TEXT = (
    "Write alt text for this photo: what is visible, in one plain sentence of under 140 "
    "characters. Name nobody. Reply with the alt text alone."
)
LEAST_KEPT = 0.7
"""Of the notes' content words."""
_NEUTRAL = "is are pictured seen shown show shows pose poses photo front"
_GRAMMAR = content_words(_NEUTRAL)
"""Words that state nothing about a photo."""
_JOINING = "a an the and of in on at for from to with during as while about their its s"
_STATING = re.compile(r"(?i)\b(?:not|no|never|without|against|s?he|him|his|her|because|despite)\b")
"""Function words that do."""


def question(words: str) -> str:
    """All but its end is the same for every photo, which a local model need read only once."""
    examples = "".join(f"Notes: {a}\nSentence: {b}\n\n" for a, b in EXAMPLES.items())
    return f"{INSTRUCTION}\n\n{examples}Notes: {words}\nSentence:"


def vocabulary(words: str) -> frozenset[str]:
    """What `fault` would pass, in the present tense. Held to it, a small model fails less often."""
    typed = set(re.findall(r"[^\W_]+", words.lower()))
    bases = {
        base for word in typed for base in (lemma(word), word[:-3], word[:-3] + "e", word[:-4])
    }
    forms = {base + end for base in bases for end in ("", "s", "es", "ing")}
    forms |= {base[:-1] + end for base in bases for end in ("ies", "ing")} | {"has"}
    stems = set(map(stem, typed))
    inflected = {form for form in forms if is_common(form) and stem(form) in stems}
    return frozenset({*typed, *inflected, *_NEUTRAL.split(), *_JOINING.split()})


def verified(reply: str, brief: Brief) -> str | None:
    """The reply's sentence that says what the notes say, without any chatter around it."""
    lines = (re.sub(r"^[^:]{0,60}: ", "", line) for line in reply.splitlines())
    offered = (
        one.strip(' *"“”') for line in (*reply.splitlines(), *lines) for one in sentences(line)
    )
    return next((one for one in offered if one and not fault(one, brief)), None)


def fault(sentence: str, brief: Brief) -> str | None:
    """Why it cannot be used, for the editor."""
    ours, theirs = content_words(sentence), content_words(brief.words)
    for word in TOKEN.findall(sentence):
        if any(not _traces(one, theirs | _GRAMMAR, word) for one in content_words(word)):
            return f"no source has “{word}”"
    stated, noted = ({*_STATING.findall(text.lower())} for text in (sentence, brief.words))
    if added := stated - noted:
        return f"no source has “{min(added)}”"
    lost = [one for one in theirs if not _traces(one, ours | _GRAMMAR, one)]
    names = [
        word for word in TOKEN.findall(brief.words) if word[0].isupper() and not is_plain(word)
    ]
    kept = [word for word in TOKEN.findall(sentence) if word in names]
    is_negated = bool((noted - stated) & {"not", "no", "never", "without"})
    if len(lost) > (1 - LEAST_KEPT) * len(theirs) or is_negated or set(names) - set(kept):
        return "it leaves out part of the notes"
    people = sorted(
        (one.bare for one in brief.people if one.bare in brief.words), key=brief.words.find
    )
    places = list(map(sentence.find, people))
    if -1 in places or places != sorted(places):
        return "it changes who does what"
    return None


def _traces(root: str, sources: set[str], word: str) -> bool:
    """An ordinary word may mend a slip in the notes' spelling. A name or a number may not."""
    slips = (one for one in sources if not is_common(one) and OSA.distance(root, one) < 2)
    return root in sources or (len(root) > 4 and word.islower() and is_plain(word) and any(slips))
