"""A caption's first sentence: who does what. Who comes from the sources alone."""

import re
from dataclasses import dataclass, replace

from cutline.annotate.mentions import sentences
from cutline.corpus.sample import Sample
from cutline.editorial import action, nouns, verbs
from cutline.editorial.naming import is_same_person, keys_of
from cutline.editorial.notes import Notes, is_finished, listed_people, read_notes
from cutline.editorial.pictured import (
    BLANK,
    Pictured,
    completed,
    is_role,
    leading_people,
    with_role,
    with_story_role,
)
from cutline.editorial.scene import MANY, Scene
from cutline.editorial.style import Style, listed
from cutline.editorial.usage import Usage, usage_of

UNSEEN = "[WHAT IS SHOWN?]"
_POSTURE = re.compile(r"(?:stand|sitt|pos|smil|speak|walk)ing\b")


@dataclass(frozen=True)
class Lead:
    who: str
    action: str = ""
    people: tuple[Pictured, ...] = ()
    more: str = ""
    """Further sentences of the photographer's own."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.people if one.name != BLANK)

    @property
    def sentence(self) -> str:
        """Without its full stop."""
        text = f"{self.who} {self.action}".strip(" ,")
        return text[:1].upper() + text[1:]


def lead_for(sample: Sample, scene: Scene, style: Style) -> Lead:
    usage = usage_of(sample)
    if is_finished(sample.notes or ""):
        first, *more = sentences(sample.notes or "")
        people, _ = leading_people(first, usage, is_list=False)
        return Lead(completed(first, usage, []).rstrip("."), "", tuple(people), " ".join(more))
    notes = read_notes(usage.spelt_out(sample.notes or ""))
    people, phrases = _people_and_phrases(notes, usage)
    people, notes = _with_listed(people, notes, sample, usage)
    phrases = [completed(phrase, usage, people) for phrase in phrases]
    phrases = [one for one in phrases if one.casefold() not in (sample.place or "").casefold()]
    if not people:
        return _unnamed(phrases, scene, usage)
    if len(people) == 1:
        people = [with_story_role(people[0], usage)]
    doing = _doing(phrases, scene, usage, len(people))
    return Lead(_who(people, notes, style), doing, tuple(people))


def _people_and_phrases(notes: Notes, usage: Usage) -> tuple[list[Pictured], list[str]]:
    people: list[Pictured] = []
    phrases: list[str] = []
    for number, part in enumerate(notes.parts):
        is_list = number == notes.list_starts
        goes_on = bool(people) and not phrases and notes.list_starts is not None
        found, rest = leading_people(part, usage, is_list)
        if goes_on and not found and part[0].isupper() and not action.is_setting(part, usage):
            found, rest = leading_people(part, usage, is_list=True)
        # After "she speaks;", a name with more to say of it is somebody else's clause.
        if found and (not people or not (phrases and rest)):
            people += found
            phrases += _split(rest, usage)
        elif people and not phrases and not people[-1].role and is_role(part, usage):
            people[-1] = with_role(people[-1], part, usage)
        else:
            phrases += _split(part, usage)
    return people, phrases


def _split(part: str, usage: Usage) -> list[str]:
    """At each comma that a verb, a time or a place follows. Other commas are a list's."""
    phrases: list[str] = []
    for piece in filter(None, re.split(r", (?![^()]*\))", part.strip(" ,"))):
        first = piece.split()[0]
        is_new = action.is_setting(piece, usage) or action.predicate(piece, False, usage)
        is_new = is_new and not _is_modifier(piece)
        in_a_name = phrases and phrases[-1].split()[-1][0].isupper() and first[0].isupper()
        is_new = is_new and not (in_a_name and usage.joins(phrases[-1].split()[-1], first))
        is_new = is_new or (phrases and " " not in phrases[-1] and verbs.is_past(phrases[-1]))
        if phrases and not is_new:
            phrases[-1] += f", {piece}"
        else:
            phrases.append(piece)
    return phrases


def _with_listed(
    noted: list[Pictured], notes: Notes, sample: Sample, usage: Usage
) -> tuple[list[Pictured], Notes]:
    """The photo's own list adds to the notes, and gives an order where they have none."""
    names, is_ordered = listed_people(sample.people)
    merged, left = [], list(noted)
    for name in names:
        found, rest = leading_people(usage.spelt_out(name), usage, is_list=True)
        person = found[0] if len(found) == 1 and not rest else Pictured(name)
        keys = keys_of(person.name)
        if same := next((one for one in left if is_same_person(keys_of(one.name), keys)), None):
            left.remove(same)
            person = replace(same, name=max(same.name, person.name, key=len), rivals=())
        merged.append(person)
    if is_ordered and not left and not notes.order:
        return merged, notes._replace(order="from left")
    known = {keys_of(one.name)[-1:]: one for one in merged}
    noted = [known.pop(keys_of(one.name)[-1:], one) if one not in left else one for one in noted]
    extra = [one for one in merged if one not in noted]
    return [*noted, *extra], notes._replace(order="" if extra else notes.order)


def _who(people: list[Pictured], notes: Notes, style: Style) -> str:
    phrases = [one.phrase() for one in people]
    if len(people) < 2 or not notes.order or any(one.side for one in people):
        who = listed(phrases)
    elif notes.order == "from left":
        who = style.from_left(phrases)
    else:
        who = f"{notes.order}, {listed(phrases)}"
    return who + "," * ("," in phrases[-1] and who.endswith(phrases[-1]))


def _doing(phrases: list[str], scene: Scene, usage: Usage, count: int) -> str:
    is_plural = count > 1
    for number, phrase in enumerate(phrases):
        is_of_a_thing = number and verbs.is_past(phrase.split()[0])  # "with a cake, made at home"
        if not is_of_a_thing and (doing := action.predicate(phrase, is_plural, usage)):
            others = [other for other in phrases if other is not phrase]
            return doing + action.attached(others, usage)
    setting = action.attached(phrases, usage, otherwise=" with")
    seen = scene.doing if scene.people == min(count, MANY) else ""
    if phrases and seen and not setting.startswith((" at ", " during ", " in ", " on ")):
        seen = "".join(_POSTURE.findall(seen)[:1])
    seen = action.predicate(seen, is_plural, usage) or f"{verbs.present('be', is_plural)} pictured"
    return seen + setting


def _unnamed(phrases: list[str], scene: Scene, usage: Usage) -> Lead:
    """The notes name nobody, so the subject is theirs, or else what the model saw."""
    for phrase in phrases:
        is_a_place = (
            nouns.head_of(phrase) in nouns.PLACES and phrase.split()[0] not in nouns.PREPOSITIONS
        )
        if action.predicate(phrase, False, usage) and not _is_modifier(phrase):
            break
        if not action.is_setting(phrase, usage) or (is_a_place and not scene.people):
            return _about_a_thing(phrase, [one for one in phrases if one is not phrase], usage)
    has_verb = any(action.predicate(phrase, False, usage) for phrase in phrases)
    if count := scene.people or int(has_verb):
        people = (Pictured(BLANK),) * count * (count < MANY)
        who = listed([one.name for one in people]) or "People"
        return Lead(who, _doing(phrases, scene, usage, count), people)
    setting = action.attached(phrases, usage)
    if not scene.sentence:
        return Lead(f"A scene{setting}" if phrases else UNSEEN)
    sentence = re.sub(r" (?:is|are) (?=\w+ing\b)", " ", scene.sentence)
    subject, doing = action.clause(sentence, usage)
    return Lead(subject, doing + setting, ()) if doing else Lead(scene.sentence + setting)


def _is_modifier(phrase: str) -> bool:
    """As in "closed signs" and "smiling faces", or a plural that could be a verb: "plants"."""
    first, following = [*phrase.split(), ""][:2]
    is_adjective = verbs.is_past(first) or first in ("smiling", "cheering", "waiting", "striking")
    is_before_noun = following.islower() and following not in nouns.PREPOSITIONS | nouns.DETERMINERS
    return (is_adjective and is_before_noun) or verbs.is_present(first.lower())


def _about_a_thing(phrase: str, others: list[str], usage: Usage) -> Lead:
    subject, doing = action.clause(phrase, usage)
    aside = re.search(r" \((\w+)([^()]*)\)$", subject)
    if aside and verbs.is_past(aside[1]) and nouns.is_person(nouns.head_of(subject)):
        subject = f"{subject[: aside.start()]}, who {aside[1]}{aside[2]},"
    is_plural = action.is_several(subject)
    for other in others:
        if (
            not doing
            and not _is_modifier(other)
            and (doing := action.predicate(other, is_plural, usage))
        ):
            others = [one for one in others if one is not other]
    setting = action.attached(others, usage)
    if doing:
        return Lead(subject, doing + setting)
    head = nouns.head_of(subject)
    whole = re.split(
        rf" (?=(?:{'|'.join(nouns.PREPOSITIONS - {'of'})}) )", subject + setting, maxsplit=1
    )
    if len(whole) < 2 or head in ("view", "scene") or re.search("[,:]", whole[0]):
        return Lead(subject + setting)
    if (nouns.is_person(head) and is_plural and head != "faces") or head.lower() in nouns.GROUPS:
        return Lead(whole[0], f"{verbs.present('gather', is_plural)} {whole[1]}")
    return Lead(whole[0], f"{verbs.present('be', is_plural)} seen {whole[1]}")
