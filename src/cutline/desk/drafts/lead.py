"""A caption's first sentence: who does what. Who comes from the sources alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from cutline.desk.drafts import grammar
from cutline.desk.drafts.pictured import (
    BLANK,
    Pictured,
    is_role,
    leading_people,
    with_role,
    with_story_names,
    with_story_role,
)
from cutline.desk.drafts.scene import MANY, Scene
from cutline.desk.notes.reading import Notes, is_finished, listed_people, read_notes
from cutline.desk.notes.usage import Usage, usage_of
from cutline.desk.style import Style, listed
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import lemma
from cutline.desk.text.names import MONTH, WEEKDAY, is_same_person, keys_of
from cutline.formats.records import Sample
from cutline.metrics.mentions import sentences

# The phrases after a caption's verb. One that cannot be joined well is left out, and told.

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
        elif last.islower() and grammar.is_noun(last) and _is_an_item(piece, lists[-1][-1], usage):
            lists[-1].append(piece)
        else:
            lists.append([piece])
    return [", ".join(one) if " and " in one[-1] else listed(one) for one in lists]


def is_setting(phrase: str, usage: Usage) -> bool:
    """Whether it says only where or when."""
    return phrase.split()[0].lower() in grammar.PREPOSITIONS or _preposition(phrase, usage) != ""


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
                named = grammar.with_articles(thing[1].removeprefix("with "), usage)
                aside += f", with {named} in the background"
            elif (first.lower() in grammar.PREPOSITIONS and first != "with") or (
                first == "with" and rest
            ):
                text += f" {grammar.with_articles(phrase[0].lower() + phrase[1:], usage)}"
            elif word := _preposition(phrase, usage):
                word = "at" if word == "during" and " during " in text else word
                is_third = text.count(" at ") >= MOST_NAMED_SETTINGS and word == "at"
                text += "," if is_third else f" {word}"
                text += f" {grammar.with_articles(phrase, usage, word)}"
            elif joint := self._verb_phrase(phrase, is_plural):
                text += joint
            elif (
                to_a_thing
                and grammar.is_noun_phrase(phrase)
                and not grammar.clause(phrase, usage)[1]
            ):
                text, to_a_thing = f" {to_a_thing} {grammar.with_articles(phrase, usage)}{text}", ""
            else:
                self.unused.append(phrase)
        return text + aside + "," * bool(aside)

    def _verb_phrase(self, phrase: str, is_plural: bool) -> str:
        first, _, rest = phrase.partition(" ")
        following = rest.partition(" ")[0]
        if grammar.is_modifier(phrase) and not (lemma(first) in lexicon.USUAL and rest):
            return ""
        is_qualified = lexicon.is_past(first) and following in grammar.PREPOSITIONS
        if lexicon.is_acting(first, following) or is_qualified:
            return f", {first} {grammar.with_articles(rest, self.usage, first)}".rstrip()
        said = lexicon.is_present(first) and grammar.predicate(phrase, is_plural, self.usage)
        return f" and {said}" if said else ""


def _is_an_item(piece: str, before: str, usage: Usage) -> bool:
    is_thing = (
        grammar.is_noun_phrase(piece)
        and not piece[0].isdigit()
        and grammar.head_of(piece).islower()
    )
    is_other = is_setting(piece, usage) or grammar.clause(piece, usage)[1]
    is_verb = grammar.predicate(piece, False, usage) and not grammar.is_modifier(piece)
    return is_thing and not (is_other or is_verb or is_setting(before, usage))


def _preposition(phrase: str, usage: Usage) -> str:
    """The one that a time, an event or a place takes."""
    head = grammar.head_of(phrase)
    if re.fullmatch(rf"(?:a )?{WEEKDAY}\b.*|{MONTH}\.? \d\d?\b.*|\d\d? {MONTH}\b.*", phrase):
        return "on"
    if re.fullmatch(rf"{MONTH}\.?(?: \d{{4}})?|(?:19|20)\d\d|\w+ (?:quarter|inning|half)", phrase):
        return "in"
    first, following = [*phrase.split(), ""][:2]
    if lexicon.is_acting(first, following) or grammar.clause(phrase, usage)[1]:
        return ""
    if head.lower() in grammar.EVENTS or lemma(head) in grammar.EVENTS:
        return "during" if head.islower() else "at"
    if head in ("weather", "rain", "snow", "fog", "heat", "greenhouse", "garden"):
        return "in"
    if head == "day" or head in ("Street", "Road", "Avenue"):
        return "on"
    is_name = (
        phrase[0].isupper() and head[:1].isupper() and not re.search(r"\d\w\w |-[a-z]+$", phrase)
    )
    if is_name and not usage.people_called(head) and not grammar.is_person(head):
        return "in" if usage.is_a_region(phrase) else "at"
    return "at" * (head.lower() in grammar.PLACES)


# Who a caption is about: those in the notes and in the photo's own list, and their order.

_AT_ANOTHER_TIME = re.compile(r"\b(?:later|earlier|afterwards?|yesterday|will|due to|expected)\b")


def people_and_phrases(notes: Notes, usage: Usage) -> tuple[list[Pictured], list[str]]:
    people: list[Pictured] = []
    phrases: list[str] = []
    for number, part in enumerate(notes.parts):
        is_list = number == notes.list_starts
        goes_on = bool(people) and not phrases and notes.list_starts is not None
        if goes_on and (row := read_notes(part)).order and row.parts:
            found, rest = leading_people(row.parts[0], usage, is_list=True)
            people += [replace(one, row=row.order) for one in found[:1]] + found[1:]
            phrases += split(rest, usage)
            continue
        found, rest = leading_people(part, usage, is_list)
        if goes_on and not found and part[0].isupper() and not is_setting(part, usage):
            found, rest = leading_people(part, usage, is_list=True)
        # After what somebody does, or with a side of their own, further people are bystanders.
        is_said = bool(found) and any(grammar.clause(phrase, usage)[1] for phrase in phrases)
        if (
            found
            and not ((people and phrases) or is_said)
            and not (number and _AT_ANOTHER_TIME.search(rest))
            and not (phrases and any(one.side for one in found))
        ):
            if is_list and len(phrases) == 1 and is_role(phrases[0], usage):  # "crew, L-R: ..."
                found[-1] = with_role(found[-1], phrases.pop(), usage)
            people += found
            phrases += split(rest, usage)
        elif people and not phrases and not people[-1].role and is_role(part, usage):
            people[-1] = with_role(people[-1], part, usage)
        else:
            phrases += split(part, usage)
    return people, phrases


def with_listed(
    noted: list[Pictured], notes: Notes, sample: Sample, usage: Usage
) -> tuple[list[Pictured], Notes]:
    """The photo's own list adds to the notes, and gives an order where they have none."""
    names, is_ordered = listed_people(sample.people)
    merged: list[Pictured] = []
    left = list(noted)
    for name in names:
        found, rest = leading_people(usage.spelt_out(name), usage, is_list=True)
        person = found[0] if len(found) == 1 and not rest else Pictured(name)
        keys = keys_of(person.name)
        if same := next((one for one in left if is_same_person(keys_of(one.name), keys)), None):
            left.remove(same)
            name, title = max(same.name, person.name, key=len), same.title or person.title
            person = replace(same, name=name, title=title, rivals=())
        if person.name == BLANK or all(one.name != person.name for one in merged):
            merged.append(person)
    if is_ordered and not left and not notes.order:
        return merged, notes._replace(order="from left")
    known = {keys_of(one.name)[-1:]: one for one in merged}
    noted = [known.pop(keys_of(one.name)[-1:], one) if one not in left else one for one in noted]
    extra = [one for one in merged if one not in noted]
    return [*noted, *extra], notes._replace(order="" if extra else notes.order)


def worded(people: list[Pictured], notes: Notes, style: Style) -> str:
    phrases = [one.phrase() for one in people]
    if any(one.row for one in people):
        starts = [at for at, one in enumerate(people) if one.row or not at]
        rows = (
            f"{people[start].row or notes.order}, {listed(phrases[start:end])}".lstrip(", ")
            for start, end in pairwise([*starts, len(people)])
        )
        return "; and ".join(rows) + ","
    if len(people) < 2 or not notes.order or any(one.side for one in people):
        who = listed(phrases)
    elif notes.order == "from left":
        who = style.from_left(phrases)
    else:
        who = f"{notes.order}, {listed(phrases)}"
    return who + "," * ("," in phrases[-1] and who.endswith(phrases[-1]))


UNSEEN = "[WHAT IS SHOWN?]"
_NOT_THERE = r"(?:not (?:pictured|shown|present|in (?:the )?(?:shot|frame|photo|picture))|absent)"
_ABSENT = re.compile(
    rf"(?i)\(?\b{_NOT_THERE}\b:? (?P<after>[^;)]+)\)?"
    rf"|(?:^|(?<=[;,(]))(?P<before>[^;,()]+?)(?: is| are|,)? \(?{_NOT_THERE}\)?(?=[;,.]|$)"
)
_BEFORE_A_SETTING = re.compile(" (?=(?:at|in|on|during|outside|inside|near|after|behind|along) )")
_SIDES = {"l": "left", "r": "right", "c": "center"}
_SIDE = re.compile(r" \((l|r|c|L|left|right|center)\)")
_POSTURE = re.compile(r"(?:stand|sitt|pos|smil|speak|walk)ing\b")


@dataclass(frozen=True)
class Lead:
    who: str
    action: str = ""
    people: tuple[Pictured, ...] = ()
    more: str = ""
    """Further sentences of the photographer's own."""
    unused: tuple[str, ...] = ()
    """Phrases of the notes that it has no place for."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.people if one.name != BLANK)

    @property
    def sentence(self) -> str:
        """Without its full stop."""
        text = f"{self.who} {self.action}".strip()
        text = _SIDE.sub(lambda side: f", {_SIDES[side[1][0].lower()]},", text)
        return text[:1].upper() + text[1:]


def lead_for(sample: Sample, scene: Scene, style: Style) -> Lead:
    usage = usage_of(sample)
    description, *instructions = re.split(r"(?<=[.!?]); ", sample.notes or "")
    if is_finished(description):
        return _as_written(description, instructions, sample, usage)
    spelt, absent = _without_the_absent(usage.spelt_out(sample.notes or ""), usage)
    notes = read_notes(spelt)
    people, phrases = people_and_phrases(notes, usage)
    people, notes = with_listed(people, notes, sample, usage)
    phrases = [with_story_names(phrase, usage, people) for phrase in phrases]
    place = {keys_of(part) for part in (sample.place or "").split(",")}
    phrases, joiner = [one for one in phrases if keys_of(one) not in place], Joiner(usage)
    if len(people) == 1:
        people = [with_story_role(people[0], usage)]
    if people:
        doing = _doing(phrases, scene, joiner, len(people))
        lead = Lead(worded(people, notes, style), doing, tuple(people))
    else:
        lead = _unnamed(phrases, scene, joiner)
    return replace(
        lead,
        people=(*lead.people, *joiner.bystanders),
        more=f"Not pictured: {listed(absent)}." * bool(absent),
        unused=tuple(joiner.unused),
    )


def _as_written(description: str, instructions: list[str], sample: Sample, usage: Usage) -> Lead:
    """A finished caption has no place for further notes, or for people whom it does not name."""
    first, *more = sentences(description)
    people, _ = leading_people(first, usage, is_list=False)
    words = set(keys_of(description))
    unnamed = [one for one in listed_people(sample.people).names if words.isdisjoint(keys_of(one))]
    who = with_story_names(first, usage, []).rstrip(".")
    return Lead(who, "", tuple(people), " ".join(more), (*instructions, *unnamed))


def _without_the_absent(notes: str, usage: Usage) -> tuple[str, list[str]]:
    """The rest of the notes, and those whom they say are not pictured."""
    absent: list[str] = []

    def taken(found: re.Match[str]) -> str:
        is_list = bool(found["after"])
        people, rest = leading_people(found["after"] or found["before"], usage, is_list)
        if not is_list and (rest or not people):
            return found[0]  # "waiting for Reyes (not pictured)" reads well as it is
        absent.extend(one.name for one in people)
        return ""

    return _ABSENT.sub(taken, notes), absent


def _doing(phrases: list[str], scene: Scene, joiner: Joiner, count: int) -> str:
    is_plural, usage = count > 1, joiner.usage
    for number, phrase in enumerate(phrases):
        first = phrase.split()[0]
        is_of_a_thing = lexicon.is_past(first) and (number or grammar.is_modifier(phrase))
        if not is_of_a_thing and (doing := grammar.predicate(phrase, is_plural, usage)):
            others = [other for other in phrases if other is not phrase]
            is_telling = lemma(doing) in ("speak", "talk", "present", "testify")
            return doing + joiner.joined(others, is_plural, "about" * is_telling)
    setting = joiner.joined(phrases, is_plural, "with")
    is_crowd = count >= MANY and scene.people == MANY
    seen = scene.doing if scene.people == min(count, MANY) else ""
    if setting:  # the photographer has said where, and a small model's details are often wrong
        seen = (
            "gather" if is_crowd and "posing" not in seen else "".join(_POSTURE.findall(seen)[:1])
        )
    seen = "posing for a photo" if seen in ("posing", "smiling") else seen
    seen = (
        grammar.predicate(seen, is_plural, usage) or f"{lexicon.present('be', is_plural)} pictured"
    )
    return seen + setting


def _unnamed(phrases: list[str], scene: Scene, joiner: Joiner) -> Lead:
    """The notes name nobody, so the subject is theirs, or else what the model saw."""
    usage = joiner.usage
    has_verb = False
    for phrase in phrases:
        if has_verb := bool(
            grammar.predicate(phrase, False, usage) and not grammar.is_modifier(phrase)
        ):
            break
        is_a_place = grammar.head_of(phrase).lower() in grammar.PLACES and grammar.is_noun_phrase(
            phrase
        )
        is_subject = grammar.is_noun_phrase(phrase) or grammar.clause(phrase, usage)[1]
        if (is_subject and not is_setting(phrase, usage)) or (is_a_place and not scene.people):
            return _about_a_thing(phrase, [one for one in phrases if one is not phrase], joiner)
    if count := scene.people or int(has_verb):
        people = (Pictured(BLANK),) * count * (count < MANY)
        who = listed([one.name for one in people]) or "People"
        return Lead(who, _doing(phrases, scene, joiner, count), people)
    setting = joiner.joined(phrases, False)
    if not scene.sentence or setting.startswith((" during ", " at ")):
        return Lead(
            re.sub("^A scene (?:during|at)", "A scene from", f"A scene{setting}")
            if setting
            else UNSEEN
        )
    sentence = re.sub(r" (?:is|are) (?=\w+ing\b)", " ", scene.sentence)
    subject, doing = grammar.clause(sentence, usage)
    return Lead(subject, doing + setting) if doing else Lead(scene.sentence + setting)


def _about_a_thing(phrase: str, others: list[str], joiner: Joiner) -> Lead:
    subject, doing = grammar.clause(phrase, joiner.usage)
    aside = re.search(r" \((\w+)([^()]*)\)$", subject)
    if aside and lexicon.is_past(aside[1]) and grammar.is_person(grammar.head_of(subject)):
        subject = f"{subject[: aside.start()]}, who {aside[1]}{aside[2]},"
    is_plural, head = grammar.is_several(subject), grammar.head_of(subject)
    are_people = (grammar.is_person(head) and head != "faces") or head.lower() in grammar.GROUPS
    are_people = are_people and not re.search(r"\b(?:board|panel) of [a-z]", subject)
    for other in others:
        can_act = are_people and not doing and not grammar.is_modifier(other)
        if can_act and (doing := grammar.predicate(other, is_plural, joiner.usage)):
            others = [one for one in others if one is not other]
    setting = joiner.joined(others, is_plural)
    if doing:
        return Lead(subject, doing + setting)
    whole = _BEFORE_A_SETTING.split(subject + setting, maxsplit=1)
    if len(whole) < 2 or head in ("view", "scene") or ":" in whole[0]:
        return Lead(subject + setting)
    if are_people and (is_plural or head.lower() in grammar.GROUPS):
        return Lead(whole[0], f"{lexicon.present('gather', is_plural)} {whole[1]}")
    return Lead(whole[0], f"{lexicon.present('be', is_plural)} seen {whole[1]}")
