"""A caption's first sentence: who does what. Who comes from the sources alone."""

import re
from dataclasses import dataclass, replace

from cutline.annotate.mentions import sentences
from cutline.corpus.sample import Sample
from cutline.editorial import action, nouns, verbs
from cutline.editorial.joining import Joiner, is_setting
from cutline.editorial.lexicon import lemma
from cutline.editorial.naming import keys_of
from cutline.editorial.notes import is_finished, listed_people, read_notes
from cutline.editorial.pictured import completed, leading_people
from cutline.editorial.roles import BLANK, Pictured, with_story_role
from cutline.editorial.scene import MANY, Scene
from cutline.editorial.style import Style, listed
from cutline.editorial.subjects import people_and_phrases, with_listed, worded
from cutline.editorial.usage import Usage, usage_of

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
    phrases = [completed(phrase, usage, people) for phrase in phrases]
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
    who = completed(first, usage, []).rstrip(".")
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
        is_of_a_thing = verbs.is_past(first) and (number or action.is_modifier(phrase))
        if not is_of_a_thing and (doing := action.predicate(phrase, is_plural, usage)):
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
    seen = action.predicate(seen, is_plural, usage) or f"{verbs.present('be', is_plural)} pictured"
    return seen + setting


def _unnamed(phrases: list[str], scene: Scene, joiner: Joiner) -> Lead:
    """The notes name nobody, so the subject is theirs, or else what the model saw."""
    usage = joiner.usage
    has_verb = False
    for phrase in phrases:
        if has_verb := bool(
            action.predicate(phrase, False, usage) and not action.is_modifier(phrase)
        ):
            break
        is_a_place = nouns.head_of(phrase).lower() in nouns.PLACES and nouns.is_noun_phrase(phrase)
        is_subject = nouns.is_noun_phrase(phrase) or action.clause(phrase, usage)[1]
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
    subject, doing = action.clause(sentence, usage)
    return Lead(subject, doing + setting) if doing else Lead(scene.sentence + setting)


def _about_a_thing(phrase: str, others: list[str], joiner: Joiner) -> Lead:
    subject, doing = action.clause(phrase, joiner.usage)
    aside = re.search(r" \((\w+)([^()]*)\)$", subject)
    if aside and verbs.is_past(aside[1]) and nouns.is_person(nouns.head_of(subject)):
        subject = f"{subject[: aside.start()]}, who {aside[1]}{aside[2]},"
    is_plural, head = action.is_several(subject), nouns.head_of(subject)
    are_people = (nouns.is_person(head) and head != "faces") or head.lower() in nouns.GROUPS
    are_people = are_people and not re.search(r"\b(?:board|panel) of [a-z]", subject)
    for other in others:
        can_act = are_people and not doing and not action.is_modifier(other)
        if can_act and (doing := action.predicate(other, is_plural, joiner.usage)):
            others = [one for one in others if one is not other]
    setting = joiner.joined(others, is_plural)
    if doing:
        return Lead(subject, doing + setting)
    whole = _BEFORE_A_SETTING.split(subject + setting, maxsplit=1)
    if len(whole) < 2 or head in ("view", "scene") or ":" in whole[0]:
        return Lead(subject + setting)
    if are_people and (is_plural or head.lower() in nouns.GROUPS):
        return Lead(whole[0], f"{verbs.present('gather', is_plural)} {whole[1]}")
    return Lead(whole[0], f"{verbs.present('be', is_plural)} seen {whole[1]}")
