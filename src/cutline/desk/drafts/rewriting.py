"""Asking a model for grammar, and verifying that it supplied nothing else."""

import re
from itertools import pairwise

from rapidfuzz.distance import OSA

from cutline.desk.notes.brief import Brief
from cutline.desk.text.lexicon import (
    FUNCTION_WORDS,
    PREPOSITIONS,
    content_words,
    is_acting,
    is_common,
    is_plain,
    is_present,
    lemma,
    stem,
)
from cutline.metrics.mentions import TOKEN, sentences

EXAMPLES = {
    "volunteers filling sandbags river bank during flood": (
        "Volunteers fill sandbags on the river bank during a flood."
    ),
    "Tom Okafor owner Hill Farm, in barn": "Tom Okafor, owner of Hill Farm, is pictured in a barn.",
    "jars of honey on shelf, farm shop": "Jars of honey on a shelf at a farm shop.",
    "school choir group photo after concert 2 teachers at back": (
        "A school choir poses for a group photo after a concert, with 2 teachers at the back."
    ),
    "Li Wei at podium talks budget, full hall": (
        "Li Wei, at a podium, talks about the budget in a full hall."
    ),
    "Eva Diaz and Bo Lind cutting ribbon with crew; new ferry": (
        "Eva Diaz and Bo Lind cut a ribbon with the crew of the new ferry."
    ),
}
INSTRUCTION = (
    "Make a photographer's notes into a news caption of one sentence, in the present tense. Keep "
    "their words in order, add no facts, and reply with the sentence alone."
)
ALT_TEXT = (
    "Write alt text for this photo: what is visible, in one plain sentence of under 140 "
    "characters. Name nobody. Reply with the alt text alone."
)
SPARE_WORDS = 5
LEAST_KEPT = 0.7
"""Of the notes' content words."""
_NEUTRAL = "is are pictured seen shown show shows pose poses photo front"
"""Words that state nothing about a photo."""
_JOINING = "and|of|in|on|at|for|from|to|with|during|about|as"
_STATING = re.compile(r"(?i)\b(?:not|no|never|without|against|s?he|him|his|her|because|despite)\b")
"""Function words that do."""


def question(words: str) -> str:
    """All but its end is the same for every photo, which a local model need read only once."""
    examples = "".join(f"Notes: {a}\nSentence: {b}\n\n" for a, b in EXAMPLES.items())
    return f"{INSTRUCTION}\n\n{examples}Notes: {words}\nSentence:"


def pattern(words: str) -> str:
    """The notes' words in their order, with verbs in the present and small words between them.

    A small model that is left free adds, drops and swaps. Held to this, it can only join.
    """
    typed = [word.strip(",;:()") for word in words.split() if TOKEN.search(word)]
    # After a name or a comma, and before a small word, "plans" is no noun.
    verbs = re.findall(r"(?:[A-Z]\S*|\S+,) ([a-z]+s) (?=(?:an?|the|his|her|up|out|at|to) )", words)
    verbs += re.findall(r"[A-Z]\w+ [A-Z]\w+ ([a-z]+s)\b(?= )", words)
    has_verb = any(map(is_acting, typed)) or any(map(is_present, verbs))
    form = " " if typed[0].lower() in FUNCTION_WORDS else f" (?i:{_article(typed[0])} )?"
    for word, following in pairwise([*typed, ""]):
        is_joined = f"{word} {following}" in words
        word = word.rstrip(".") if is_common(word.rstrip(".")) or not following else word
        is_opening = word == typed[0] and is_plain(word) and not following[:1].isupper()
        forms = list(
            map(re.escape, _forms(word.lower() if is_opening and word.istitle() else word))
        )
        form += f"(?:{'|'.join([*forms, *(one[0].upper() + one[1:] for one in forms)])})"
        form += _gap(word, following, is_joined, has_verb) if following else r"\."
    return form


def _gap(word: str, following: str, is_joined: bool, has_verb: bool) -> str:
    """What may stand between two words: a comma, a verb of being, a preposition, an article."""
    small = FUNCTION_WORDS | PREPOSITIONS
    being = "" if has_verb else "(?:(?:(?:is|are)(?: pictured)?|poses?) )?"
    article = "" if following in small else f"(?:{_article(following)} )?"
    if is_joined and word in small:
        return f" {article}" if word in PREPOSITIONS or word == "and" else " "
    if is_joined and word[0].isupper() and (following[0].isupper() or is_present(following)):
        return ",? " if following[0].isupper() else " "
    if is_joined and following in ("up", "out", "off", "down"):
        return " "
    if following in PREPOSITIONS or following == "and":
        return f",? {being * (following not in ('of', 'and'))}"
    return f",? {'(?:is |are )?' if is_acting(following) else being}(?:(?:{_JOINING}) )?{article}"


def _article(word: str) -> str:
    is_open = word[0].lower() in "hu" or not word[1:].islower()  # an hour, a union, an MP
    one = "a|an" if is_open else "an" if word[0].lower() in "aeio" else "a"
    return f"(?:{one}|the|their)"


def _forms(word: str) -> list[str]:
    if not (is_acting(word) or word in ("sat", "stood")):
        return [word]
    bases = {lemma(word), word[:-3], f"{word[:-3]}e", word[:-4]}
    forms = {base + end for base in bases for end in ("", "s", "es")} | {"has", f"{word[:-4]}ies"}
    return [word, *sorted(one for one in forms if is_common(one) and stem(one) == stem(word))]


def verified(reply: str, brief: Brief) -> str | None:
    """The reply's sentence that says what the notes say, without any chatter around it."""
    reply = reply.replace("*", "")
    lines = (re.sub(r"^[^:]{0,60}: ", "", line) for line in reply.splitlines())
    offered = (
        one.strip(' "“”') for line in (*reply.splitlines(), *lines) for one in sentences(line)
    )
    return next((one for one in offered if one and not fault(one, brief)), None)


def fault(sentence: str, brief: Brief) -> str | None:
    """Why it cannot be used, for the editor."""
    ours, theirs = content_words(sentence), content_words(brief.words)
    grammar = content_words(_NEUTRAL)
    for word in sentence.split():
        if any(not _traces(one, theirs | grammar, word) for one in content_words(word)):
            return f"no source has “{word.strip(',.')}”"
    if len(TOKEN.findall(sentence)) > 2 * len(TOKEN.findall(brief.words)) + SPARE_WORDS:
        return "it is far longer than the notes"
    stated, noted = ({*_STATING.findall(text.lower())} for text in (sentence, brief.words))
    if added := stated - noted:
        return f"no source has “{min(added)}”"
    lost = [one for one in theirs if not _traces(one, ours | grammar, one)]
    names = [
        word for word in TOKEN.findall(brief.words) if word[0].isupper() and not is_plain(word)
    ]
    kept = TOKEN.findall(sentence.lower())
    is_negated = bool((noted - stated) & {"not", "no", "never", "without"})
    if (
        len(lost) > (1 - LEAST_KEPT) * len(theirs)
        or is_negated
        or {*map(str.lower, names)} - {*kept}
    ):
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
