"""The phrases after a caption's verb. One that cannot be joined well is left out, and told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cutline.editorial import action, nouns, verbs
from cutline.editorial.lexicon import lemma
from cutline.editorial.naming import MONTH, WEEKDAY
from cutline.editorial.pictured import leading_people
from cutline.editorial.roles import Pictured
from cutline.editorial.style import listed
from cutline.editorial.usage import Usage

_BYSTANDING = re.compile(
    r"|behind|looks? on|looking on|watch(?:es|ing)|(?:in )?(?:fore|back)ground"
)
_WITHIN_A_DATE = re.compile(
    rf"{WEEKDAY}\0(?:{MONTH}\.? \d|\d\d? {MONTH})|{MONTH}\.? \d\d?\0\d{{4}}\b"
)
MOST_NAMED_SETTINGS = 2


def split(part: str, usage: Usage) -> list[str]:
    """At its commas, except those of a list of things or within a name or a date."""
    lists: list[list[str]] = []
    for piece in filter(None, re.split(r", (?![^()]*\))", part.strip(" ,"))):
        last = lists[-1][-1].split()[-1] if lists else ""
        is_name = last[:1].isupper() and piece[0].isupper() and usage.joins(last, piece.split()[0])
        if is_name or (lists and _WITHIN_A_DATE.search(f"{lists[-1][-1]}\0{piece}")):
            lists[-1][-1] += f", {piece}"
        elif last.islower() and nouns.is_noun(last) and _is_an_item(piece, lists[-1][-1], usage):
            lists[-1].append(piece)
        else:
            lists.append([piece])
    return [", ".join(one) if " and " in one[-1] else listed(one) for one in lists]


def is_setting(phrase: str, usage: Usage) -> bool:
    """Whether it says only where or when."""
    return phrase.split()[0].lower() in nouns.PREPOSITIONS or _preposition(phrase, usage) != ""


@dataclass
class Joiner:
    usage: Usage
    unused: list[str] = field(default_factory=list)
    bystanders: list[Pictured] = field(default_factory=list)

    def joined(self, phrases: Sequence[str], is_plural: bool, to_a_thing: str = "") -> str:
        """`to_a_thing` is the word, if there is one, that can join the first noun phrase."""
        usage, text, aside = self.usage, "", ""
        for phrase in phrases:
            first, *rest = phrase.split()
            people, more = leading_people(phrase.removeprefix("with "), usage, is_list=False)
            if people and _BYSTANDING.fullmatch(more) and not text.endswith(" by"):
                self.bystanders += people
                more = re.sub(
                    r"^(?:in )?(?=\w+ground)", "in the ", re.sub("looks?", "looking", more)
                )
                aside += f", with {listed([one.phrase() for one in people])} {more}".rstrip()
            elif thing := re.fullmatch(r"(.+?) (?:behind|in (?:the )?background)", phrase):
                named = nouns.with_articles(thing[1].removeprefix("with "), usage)
                aside += f", with {named} in the background"
            elif (first.lower() in nouns.PREPOSITIONS and first != "with") or (
                first == "with" and rest
            ):
                text += f" {nouns.with_articles(phrase[0].lower() + phrase[1:], usage)}"
            elif word := _preposition(phrase, usage):
                word = "at" if word == "during" and " during " in text else word
                is_third = text.count(" at ") >= MOST_NAMED_SETTINGS and word == "at"
                text += "," if is_third else f" {word}"
                text += f" {nouns.with_articles(phrase, usage, word)}"
            elif joint := self._verb_phrase(phrase, is_plural):
                text += joint
            elif (
                to_a_thing and nouns.is_noun_phrase(phrase) and not action.clause(phrase, usage)[1]
            ):
                text, to_a_thing = f" {to_a_thing} {nouns.with_articles(phrase, usage)}{text}", ""
            else:
                self.unused.append(phrase)
        return text + aside + "," * bool(aside)

    def _verb_phrase(self, phrase: str, is_plural: bool) -> str:
        first, _, rest = phrase.partition(" ")
        following = rest.partition(" ")[0]
        if action.is_modifier(phrase) and not (lemma(first) in verbs.USUAL and rest):
            return ""
        is_qualified = verbs.is_past(first) and following in nouns.PREPOSITIONS
        if verbs.is_acting(first, following) or is_qualified:
            return f", {first} {nouns.with_articles(rest, self.usage, first)}".rstrip()
        said = verbs.is_present(first) and action.predicate(phrase, is_plural, self.usage)
        return f" and {said}" if said else ""


def _is_an_item(piece: str, before: str, usage: Usage) -> bool:
    is_thing = (
        nouns.is_noun_phrase(piece) and not piece[0].isdigit() and nouns.head_of(piece).islower()
    )
    is_other = is_setting(piece, usage) or action.clause(piece, usage)[1]
    is_verb = action.predicate(piece, False, usage) and not action.is_modifier(piece)
    return is_thing and not (is_other or is_verb or is_setting(before, usage))


def _preposition(phrase: str, usage: Usage) -> str:
    """The one that a time, an event or a place takes."""
    head = nouns.head_of(phrase)
    if re.fullmatch(rf"(?:a )?{WEEKDAY}\b.*|{MONTH}\.? \d\d?\b.*|\d\d? {MONTH}\b.*", phrase):
        return "on"
    if re.fullmatch(rf"{MONTH}\.?(?: \d{{4}})?|(?:19|20)\d\d|\w+ (?:quarter|inning|half)", phrase):
        return "in"
    first, following = [*phrase.split(), ""][:2]
    if verbs.is_acting(first, following) or action.clause(phrase, usage)[1]:
        return ""
    if head.lower() in nouns.EVENTS or lemma(head) in nouns.EVENTS:
        return "during" if head.islower() else "at"
    if head in ("weather", "rain", "snow", "fog", "heat", "greenhouse", "garden"):
        return "in"
    if head == "day" or head in ("Street", "Road", "Avenue"):
        return "on"
    is_name = (
        phrase[0].isupper() and head[:1].isupper() and not re.search(r"\d\w\w |-[a-z]+$", phrase)
    )
    if is_name and not usage.people_called(head) and not nouns.is_person(head):
        return "in" if usage.is_a_region(phrase) else "at"
    return "at" * (head.lower() in nouns.PLACES)
