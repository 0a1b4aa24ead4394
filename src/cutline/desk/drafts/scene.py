"""What a model saw in a photo. It is trusted for what is visible, and never for a name."""

import re
from dataclasses import dataclass

from cutline.desk.drafts import grammar
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import is_common
from cutline.desk.text.titles import is_title
from cutline.metrics.mentions import NAME, TOKEN, mentions, sentences

LONGEST_ALT_TEXT = 250
LONGEST_ACTION = 14
"""In words. A small model's later clauses are mostly about clothes, or are made up."""
MANY = 3
_PICTURE = r"(?:this|the) (?:[\w-]+ ){0,3}(?:image|photo(?:graph)?|picture)"
_PREAMBLE = re.compile(
    rf"(?i)^(?:alt[ -]text: ?)?(?:in {_PICTURE},? )?(?:(?:we|i|you) can see,? |there (?:is|are) "
    rf"|{_PICTURE} (?:shows|depicts|features|captures|contains|displays|is of|consists of) "
    r"|(?:this is )?an? (?:image|photo(?:graph)?|picture) of |this is )?"
)
_ONE = r"(?:man|woman|person|boy|girl|lady|gentleman|child|speaker|individual|guy)"
_A_PERSON = rf"(?:(?:an?|one|the) )?(?:[\w-]+,? ){{0,3}}{_ONE}"
_SUBJECTS = {
    MANY: r"(?:(?:an? )?(?:\w+ )?(?:group|crowd|audience|team|line)(?: of [\w -]+?)?"
    r"|(?!two)(?:[\w-]+ ){0,3}(?:people|men|women|persons|students|children|individuals))",
    2: rf"(?:two (?:[\w-]+ ){{0,2}}?\w*(?:s|men|ren|people)|a couple"
    rf"|{_A_PERSON}(?: [\w ]+?)? and {_A_PERSON})",
    1: _A_PERSON,
}
_BREAK = re.compile(
    rf",? (?:{'|'.join(grammar.PREPOSITIONS - {'of', 'to'})}|and|that|which|while|named|called"
    r"|titled|labell?ed|reading|saying)\b|[,;:]"
)
_WRITING = re.compile(r"""["“”]|(?<!\w)['‘]\w|\b(?:says|reads|the words?|the text|written)\b""")
_ASIDE = re.compile(
    r",? (?:and|while|but) (?:he|she|they|it|one|there|the|an?|has|have)\b.*|, (?:with|and) .*"
    r"|,? (?:and )?(?:is |are )?(?:wearing|dressed)\b.*"
)


@dataclass(frozen=True)
class Scene:
    alt_text: str = ""
    sentence: str = ""
    """Its first sentence, with no name, number or full stop."""
    people: int = 0
    """How many its subject is: 0, 1, 2 or MANY."""
    doing: str = ""
    """What they do, from a word in -ing on."""


def scene_in(description: str, is_cut_off: bool = False) -> Scene:
    said = [_plain(one) for one in sentences(" ".join(description.split()))]
    if is_cut_off and said and not description.rstrip().endswith("."):
        said = said[:-1] or [", ".join(dict.fromkeys(_before(said[0], len(said[0])).split(", ")))]
    if not (said := [one for one in dict.fromkeys(said) if len(one.split()) > 1]):
        return Scene()
    alt_text = said[0]
    for one in said[1:]:
        alt_text += f". {one}" * (len(alt_text) + len(one) + 3 <= LONGEST_ALT_TEXT)
    people, rest = _subject(said[0])
    first = _without_numbers(said[0])
    return Scene(fitted(alt_text), first, people, _doing(_without_numbers(rest)))


def fitted(alt_text: str) -> str:
    if len(alt_text) >= LONGEST_ALT_TEXT:
        last_space = alt_text.rfind(" ", 0, LONGEST_ALT_TEXT - 1)
        alt_text = _before(alt_text, last_space) or alt_text[: LONGEST_ALT_TEXT - 1]
    return f"{alt_text[:1].upper()}{alt_text[1:].rstrip('.')}." if alt_text else ""


def _plain(sentence: str) -> str:
    """Without names, which could only come from faces, or writing, which is often misread."""
    text = _PREAMBLE.sub("", sentence).rstrip(".! ")
    text = text[:1].upper() + text[1:]
    if writing := _WRITING.search(text):
        text = _before(text, writing.start())
    for name in (one for one in mentions(text) if one.label == NAME):
        word = name.text.split()[0]
        is_opener = not name.start and name.text == word and is_common(word)
        is_opener = is_opener and not re.match(r" (?:is|was) ", text[name.end :])
        if name.start and not re.fullmatch(r"T|TV|[A-Z]", name.text):
            return _before(text, name.start)
        if not name.start and not is_opener:
            is_acting = re.match(r" (?:is )?\w+(?:ing|s)\b", text[name.end :]) or is_title(word)
            return _plain(f"A person{text[name.end :]}") if is_acting else ""
    return text


def _before(text: str, at: int) -> str:
    """The whole phrases that end before this place."""
    text = text[: max((found.start() for found in _BREAK.finditer(text, 0, at)), default=0)]
    dangling = re.search(r" (?:is|are|taken|located|with (?:a sign|an? \w+ing))$", text)
    return text[: dangling.start()] if dangling else text


def _without_numbers(text: str) -> str:
    """A count in a caption is a fact, and no source has counted."""
    numbers = [one for one in mentions(text) if one.label != NAME]
    if numbers and not numbers[0].start and (rest := text[numbers[0].end :].lstrip()):
        return _without_numbers(rest[0].upper() + rest[1:])
    return _before(text, numbers[0].start) if numbers else text


def _subject(sentence: str) -> tuple[int, str]:
    for count in (2, MANY, 1):
        subject = re.match(rf"(?i){_SUBJECTS[count]}(?= |,|$)", sentence)
        words = TOKEN.findall(subject[0].lower()) if subject else []
        if subject and grammar.PREPOSITIONS.isdisjoint(set(words) - {"of", "in", "with"}):
            is_of_things = count > 1 and not (grammar.is_person(words[-1]) or "couple" in words)
            if not is_of_things or words[-1] in grammar.GROUPS:
                return count, sentence[subject.end() :]
    return 0, ""


def _doing(rest: str) -> str:
    for word in TOKEN.finditer(rest):
        is_present = lexicon.is_present(word[0]) and word[0].removesuffix("s") in lexicon.USUAL
        if word[0] != "wearing" and (lexicon.is_acting(word[0]) or is_present):
            doing = _ASIDE.sub("", rest[word.start() :])
            words = doing.split()
            limit = len(" ".join(words[:LONGEST_ACTION]))
            return (_before(doing, limit) or words[0]) if len(words) > LONGEST_ACTION else doing
    return ""
