"""Who a caption is about: those in the notes and in the photo's own list, and their order."""

import re
from dataclasses import replace
from itertools import pairwise

from cutline.corpus.sample import Sample
from cutline.editorial import action
from cutline.editorial.joining import is_setting, split
from cutline.editorial.naming import is_same_person, keys_of
from cutline.editorial.notes import Notes, listed_people, read_notes
from cutline.editorial.pictured import leading_people
from cutline.editorial.roles import BLANK, Pictured, is_role, with_role
from cutline.editorial.style import Style, listed
from cutline.editorial.usage import Usage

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
        is_said = bool(found) and any(action.clause(phrase, usage)[1] for phrase in phrases)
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
