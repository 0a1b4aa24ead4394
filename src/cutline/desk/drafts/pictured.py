"""The people whom notes place in a photo, with their names and titles completed from the story."""

import re
from dataclasses import dataclass, replace

from cutline.desk.drafts import grammar
from cutline.desk.notes.usage import Usage
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import FUNCTION_WORDS, is_common, is_plain
from cutline.desk.text.names import MONTH, THING_NOUNS, WEEKDAY, keys_of
from cutline.desk.text.people import Person
from cutline.desk.text.titles import conflict, is_title, titles_in

# Somebody in a photo, with the title, role, age and side that notes and the story give them.

BLANK = "[NAME?]"
LONGEST_ROLE = 7
PARTICLES = ("de", "del", "van", "von", "der", "da", "di", "al", "el", "bin", "la", "le")
_SIDES = {"l": "left", "r": "right", "c": "center", "ctr": "center"}
_SIDE = (
    r"(?:(?:far|front|back|top|second|2nd|from|at|on the) )*(?:left|right|cent(?:er|re)|middle)"
    r"|(?:2nd|far) [lr]"
)
_NO_ROLE = re.compile(
    r"(?:in )?(?:\w+ )?(?:suit|shirt|dress|jacket|coat|hat|cap|tie|glasses)|\d\w\w"
)
"""How the desk is to tell who is who, or a placing."""


@dataclass(frozen=True)
class Pictured:
    name: str
    title: str = ""
    role: str = ""
    side: str = ""
    age: str = ""
    shirt: str = ""
    rivals: tuple[str, ...] = ()
    """The story's people who share the name that the notes give."""
    row: str = ""
    """Such as "back row, from left", for the first person of a further row."""

    def phrase(self, with_side: bool = True) -> str:
        after = [self.age, self.role, self.side * with_side]
        named = f"{self.title} {self.name}".strip() + f" ({self.shirt})" * bool(self.shirt)
        return ", ".join(filter(None, [named, *after]))


def with_story_role(person: Pictured, usage: Usage) -> Pictured:
    known = next((one for one in usage.people if one.name == person.name), None)
    if person.title or person.role or not known or len(known.role.split()) > LONGEST_ROLE:
        return person
    return replace(person, role=known.role)


def described(
    person: Pictured, rest: str, usage: Usage, known: Person | None
) -> tuple[Pictured, str]:
    """With what stands after the name, in brackets or between commas."""
    while found := re.match(r" ?\(([^()]*)\)|,? ([^,;()]+)(?=[,;(]|$)", rest):
        text, is_bracketed = (found[1] or found[2] or "").strip(), found[1] is not None
        if re.fullmatch(_SIDE, text, re.I) or (text.lower() in _SIDES and not _is_party(found)):
            side = re.sub(
                r"^(?:at|on the) ",
                "",
                re.sub(r"^(?:2nd|second) (?!from)", "second from ", text.lower()),
            )
            person = replace(person, side=" ".join(_SIDES.get(one, one) for one in side.split()))
        elif is_bracketed and _NO_ROLE.fullmatch(text):
            pass
        elif is_bracketed and text.isdigit() and usage.is_sport:
            person = replace(person, shirt=text)
        elif re.fullmatch(r"(?:aged? )?\d{1,2}", text):
            person = replace(person, age=text.split()[-1])
        elif is_bracketed or (found[0][0] == "," and not person.role and is_role(text, usage)):
            person = with_role(person, text, usage)
        else:
            break
        rest = rest[found.end() :]
    if known and known.title and _agree(person.title or person.role, known.title):
        is_same = keys_of(person.role)[-1:] == keys_of(known.title)[-1:]
        person = replace(person, title=known.title, role="" if is_same else person.role)
    return person, rest


def _is_party(found: re.Match[str]) -> bool:
    return "(D)" in found.string


def _agree(noted: str, title: str) -> bool:
    return len(noted.split()) <= len(title.split()) and not clash(noted, title)


def clash(noted: str, title: str) -> bool:
    return any(conflict(one, other) for one in titles_in(noted) for other in titles_in(title))


def is_role(text: str, usage: Usage) -> bool:
    words = text.split()
    if not words or usage.people_called(text) or any(map(lexicon.is_acting, words[:1])):
        return False
    head = grammar.head_of(text.replace("/", " "))
    is_verbless = words[0] not in grammar.PREPOSITIONS and not lexicon.is_present(words[0])
    is_verbless = is_verbless and not lexicon.is_past(head)
    is_named = head.islower() or (head.endswith(("or", "er", "ist")) and is_plain(head))
    return is_verbless and (is_title(head) or (is_named and grammar.is_person(head)))


def with_role(person: Pictured, text: str, usage: Usage) -> Pictured:
    post, *where = [part.strip() for part in text.replace("/", " and ").split(",")]
    if len(post) < 2 or post in ("Lab", "Con", "LD", "SNP", "Ind"):
        return replace(person, name=f"{person.name} ({post})") if post else person
    if re.fullmatch(r"[DRI]-[A-Z][\w. ]+", post):  # a party and a state
        return replace(person, role=post)
    if not (is_role(post, usage) or (post.islower() and _is_a_noun(post))):
        is_body = post[0].isupper()
        role = f"of {grammar.with_articles(text, usage)}" if is_body else text
        return replace(person, role=f"who {role}" if lexicon.is_past(post.split()[0]) else role)
    titles = list(titles_in(post))
    is_formal = titles and titles[-1].end == len(post.rstrip(".")) and titles[-1].group != "other"
    if not where and not person.title and (post.istitle() or (is_formal and " " not in post)):
        return replace(person, title=as_title(post))
    is_head = is_formal or post.endswith(("owner", "founder")) or " of " in post
    is_bare = post.split()[0] in grammar.DETERMINERS or grammar.is_plural(grammar.head_of(post))
    role = post if is_head or is_bare else f"{grammar.indefinite(post)} {post}"
    if where:
        role += f" {'of' if is_head else 'in' if usage.is_a_region(where[0]) else 'at'} "
    return replace(person, role=role + " in ".join(where))


def _is_a_noun(text: str) -> bool:
    words = text.split()
    is_other = (
        words[0] in FUNCTION_WORDS or lexicon.is_past(words[0]) or lexicon.is_acting(words[0])
    )
    return len(words) < 3 and not is_other and not re.search(r"\d", text)


def as_title(text: str) -> str:
    """An occupation, such as "farmer", keeps its small letter."""
    is_occupation = all(
        title.group == "trade" or (title.group == "other" and len(title.text) > 4)
        for title in titles_in(text)
    )
    return text if is_occupation else capitalised(text)


def capitalised(name: str) -> str:
    def word(found: re.Match[str]) -> str:
        is_particle = found.start() and found[0] in (*PARTICLES, "of", "s")
        return (
            re.sub(r"(?<=^Mc).", lambda c: c[0].upper(), found[0].capitalize())
            if found[0].islower() and not is_particle
            else found[0]
        )

    return re.sub(r"[^\W\d_]+", word, name)


_WORD = r"[^\W\d_][\w-]*(?:['’](?!s\b)\w+)*\.?"
_BETWEEN = re.compile(r"\s*(?:[,/]\s*(?:and )?|and )")
_UNKNOWN = re.compile(
    r"\[NAME\?]|\?+|(?i:unknown|unidentified|unid|unnamed|(?:face|person) \d+)\b(?! [a-z])"
)
_DOUBT = re.compile(r"(?i)(?:possibly|poss\.?|probably|prob\.?|maybe|perhaps|(?:I )?think|may be) ")
_QUERY = re.compile(r"\?+| ?\(\?+\)")
_KIN = r"(?:(?:his|her|their) )?(?:son|daughter|wife|husband|mother|father|brother|sister|partner)"


def leading_people(text: str, usage: Usage, is_list: bool) -> tuple[list[Pictured], str]:
    """Those that the text begins with, and the rest. In a list, any word can be a name."""
    people: list[Pictured] = []
    rest = text
    while found := _person(text, usage, is_list, is_later=bool(people)):
        person, rest = found
        people.append(person)
        if not (between := _BETWEEN.match(rest)):
            break
        text = rest[between.end() :]
    return people, rest.lstrip(" ,:")


def with_story_names(text: str, usage: Usage, named: list[Pictured]) -> str:
    """With the full name of anybody else whom the text calls by surname or initial."""

    def full(found: re.Match[str]) -> str:
        people = usage.people_called(found[0])
        is_new = len(people) == 1 and all(one.name != people[0].name for one in named)
        is_surname = is_new and people[0].name.endswith(found[0].split()[-1])
        is_somebody = is_surname and (people[0] in usage.people or "." in found[0])
        return people[0].name if is_somebody else found[0]

    alone = r"(?<![A-Z\w.-])(?:[A-Z]\. ?)*[^\W\d_a-z][\w-]+(?![\w-]| [A-Z])"
    return re.sub(alone, lambda one: one[0] if _follows_a_name(one) else full(one), text)


def _follows_a_name(found: re.Match[str]) -> bool:
    before = re.search(r"([A-Z]\w*)\.? $", found.string[: found.start()])
    return bool(before) and not is_title(before[1] if before else "")


def _person(text: str, usage: Usage, is_list: bool, is_later: bool) -> tuple[Pictured, str] | None:
    """Somebody of whom the photographer is unsure is a blank, with the name on offer."""
    doubt = _DOUBT.match(text := text.lstrip())
    if not (found := _named(text[doubt.end() if doubt else 0 :], usage, is_list, is_later)):
        return None
    person, rest = found
    query = _QUERY.match(rest)
    if person.name == BLANK or not (doubt or query):
        return found
    blank = Pictured(BLANK, side=person.side, rivals=person.rivals or (person.name,))
    return described(blank, rest[query.end() if query else 0 :], usage, None)


def _named(text: str, usage: Usage, is_list: bool, is_later: bool) -> tuple[Pictured, str] | None:
    title, text = _title(text, is_later, usage)
    if blank := _UNKNOWN.match(text):
        return described(Pictured(BLANK), text[blank.end() :], usage, None)
    if re.match(rf"{MONTH}\.? \d|{WEEKDAY}\b(?! [A-Z])", text):
        return None
    run = re.match(rf"{_WORD}(?:(?: |(?<=\.)){_WORD}){{0,4}}", text)
    ends = [word.end() for word in re.finditer(_WORD, run[0])] if run else []
    for end in reversed(ends):
        name, rest = text[:end], text[end:]
        if re.match(r"['’]s\b| [A-Z]", rest) and not re.match(r" [LRCDI]\b", rest):
            continue
        if not (is_list or _ends_a_name(rest)):
            continue
        name = re.sub(r"(?<=\w{3})\.$", "", name)
        is_sure = is_list or bool(title) or bool(re.match(r" \([DLRC]\)", rest))
        is_placed = bool(re.match(r" \((?:[lrc]|left|right)\)", rest))
        people = usage.people_called(name, is_somebody=name[0].isupper() and (is_sure or is_placed))
        if people and (is_sure or not is_plain(name) or _says_more(rest)):
            is_one = len(people) == 1 and not _may_be_kin(title, name, people[0], usage)
            known = people[0] if is_one else None
            rivals = () if known else tuple(one.name for one in people)
            is_fuller = known and len(known.name) >= len(name.replace(".", ""))
            full = known.name if known and is_fuller else capitalised(name)
            full = re.sub(r" ([JS]r)$", r" \1.", full)
            return described(Pictured(full, title, rivals=rivals), rest, usage, known)
        if _is_a_name(name, rest, usage, is_sure, is_later):
            return described(Pictured(capitalised(name), title), rest, usage, None)
    return None


def _may_be_kin(title: str, name: str, known: Person, usage: Usage) -> bool:
    """Mrs Reyes, Reyes Jr. and Sgt. Reyes need not be the story's Mayor Tom Reyes."""
    if more := list(keys_of(name)[1:]):
        return more in (["jr"], ["sr"]) and more[0] not in keys_of(known.name)
    if keys_of(title) in (("mrs",), ("ms",), ("miss",)):
        return not usage.calls_a_woman(known)
    return clash(title, known.title)


def _title(text: str, is_later: bool, usage: Usage) -> tuple[str, str]:
    if is_later and (kin := re.match(rf"({_KIN}),? ", text)):
        return kin[1], text[kin.end() :]
    kind = re.match(r"((?:[a-z-]+ )?[a-z-]+) (?=((?:[A-Z]\w*\.? )?[A-Z][\w'’-]+))", text)
    if kind and _is_a_kind(kind[1]) and usage.people_called(kind[2].split()[-1]):
        title, rest = _title(text[kind.end() :], False, usage)  # as in "homeowner Mrs Reyes"
        return title or as_title(kind[1]), rest
    end = 0
    for post in titles_in(text):
        lead = text[end : post.start].split()
        if post.is_plural or len(lead) > 3 or not all(word[0].isupper() for word in lead):
            break
        if lead and post.text in ("Gov", "Sec", "Gen", "Rep"):  # Open Gov Night
            break
        end = post.end + text.startswith(".", post.end)
    is_before_name = (
        end and re.match(r" [^\W\d]", text[end:]) and not is_plain(text[end:].split()[0])
    )
    if is_before_name or (end and text[end : end + 2].strip().isupper()):
        return as_title(text[:end]), text[end:].lstrip()
    return "", text


def _is_a_kind(text: str) -> bool:
    words = text.split()
    is_phrase = FUNCTION_WORDS.isdisjoint(words) and not any(map(lexicon.is_present, words))
    return is_phrase and not lexicon.is_acting(words[0]) and grammar.is_person(words[-1])


def _ends_a_name(rest: str) -> bool:
    """Before a noun it only describes that, as in "Reyes campaign office"."""
    word = "".join(rest.split()[:1]).rstrip(",")
    is_verb = lexicon.is_present(word) or lexicon.is_past(word) or word in lexicon.USUAL
    return (
        not (rest.startswith(" ") and word.isalpha())
        or is_verb
        or _says_more(rest)
        or (
            word in grammar.PREPOSITIONS
            or word in ("left", "right", "who", "far", "l", "r", "foreground", "background")
        )
    )


def _says_more(rest: str) -> bool:
    """As after a person's name. "Cook speaks" is somebody, and "cook books" is not."""
    word = "".join(rest.split()[:1]).rstrip(",")
    is_verb = lexicon.is_acting(word) or word in {lexicon.present(v, False) for v in lexicon.USUAL}
    return not word or word[0] == "(" or is_verb or word in ("and", "with")


def _is_a_name(name: str, rest: str, usage: Usage, is_sure: bool, is_later: bool) -> bool:
    """Of somebody whom the story does not mention."""
    words = [word for word in keys_of(name) if word not in PARTICLES]
    if not words or not THING_NOUNS.isdisjoint(words[1:]) or words[-1] in grammar.EVENTS:
        return False
    if not FUNCTION_WORDS.isdisjoint(word for word in words if len(word) > 1):
        return False
    if re.fullmatch(r"(?:\w\. ?)+[\w'’-]+", name) and (is_later or name[0].isupper()):
        return True
    if len(words) == 1 and _says_more(rest) and rest and usage.capitalises(name):
        return not grammar.is_person(name) and not (is_plain(name) and re.match(",| and", rest))
    is_capitalised = all(word[0].isupper() for word in name.split() if word not in PARTICLES)
    if not is_capitalised and any(is_plain(word) for word in words if len(word) > 1):
        return False
    if is_sure:
        return is_capitalised or len(words) < 4
    role = re.match(r" ?[(,] ?([^(),]+)", rest)
    if role and is_role(role[1], usage) and (len(words) > 1 or "(" in role[0]):
        return True
    is_listed = len(words) == 1 and re.match(r", \w\. ", rest)
    has_role = is_later or is_listed or (_says_more(rest) and rest.strip())
    is_rare = sum(not is_common(word) for word in words)
    is_rare = is_rare or (
        is_later and len(words) == 1 and not is_plain(name) and not grammar.is_plural(name)
    )
    if (usage.names_a_thing(name) and is_rare < 2) or name.isupper():
        return False
    return (1 < len(words) < 4 and is_rare > (not has_role)) or bool(is_rare and has_role)
