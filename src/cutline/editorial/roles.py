"""Somebody in a photo, with the title, role, age and side that notes and the story give them."""

import re
from dataclasses import dataclass, replace

from cutline.editorial import nouns, verbs
from cutline.editorial.cast import Person
from cutline.editorial.lexicon import FUNCTION_WORDS, is_plain, is_title
from cutline.editorial.naming import keys_of
from cutline.editorial.titles import conflict, titles_in
from cutline.editorial.usage import Usage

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
    known = next((one for one in usage.cast if one.name == person.name), None)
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
    if not words or usage.people_called(text) or any(map(verbs.is_acting, words[:1])):
        return False
    head = nouns.head_of(text.replace("/", " "))
    is_verbless = words[0] not in nouns.PREPOSITIONS and not verbs.is_present(words[0])
    is_verbless = is_verbless and not verbs.is_past(head)
    is_named = head.islower() or (head.endswith(("or", "er", "ist")) and is_plain(head))
    return is_verbless and (is_title(head) or (is_named and nouns.is_person(head)))


def with_role(person: Pictured, text: str, usage: Usage) -> Pictured:
    post, *where = [part.strip() for part in text.replace("/", " and ").split(",")]
    if len(post) < 2 or post in ("Lab", "Con", "LD", "SNP", "Ind"):
        return replace(person, name=f"{person.name} ({post})") if post else person
    if re.fullmatch(r"[DRI]-[A-Z][\w. ]+", post):  # a party and a state
        return replace(person, role=post)
    if not (is_role(post, usage) or (post.islower() and _is_a_noun(post))):
        is_body = post[0].isupper()
        role = f"of {nouns.with_articles(text, usage)}" if is_body else text
        return replace(person, role=f"who {role}" if verbs.is_past(post.split()[0]) else role)
    titles = list(titles_in(post))
    is_formal = titles and titles[-1].end == len(post.rstrip(".")) and titles[-1].group != "other"
    if not where and not person.title and (post.istitle() or (is_formal and " " not in post)):
        return replace(person, title=as_title(post))
    is_head = is_formal or post.endswith(("owner", "founder")) or " of " in post
    is_bare = post.split()[0] in nouns.DETERMINERS or nouns.is_plural(nouns.head_of(post))
    role = post if is_head or is_bare else f"{nouns.indefinite(post)} {post}"
    if where:
        role += f" {'of' if is_head else 'in' if usage.is_a_region(where[0]) else 'at'} "
    return replace(person, role=role + " in ".join(where))


def _is_a_noun(text: str) -> bool:
    words = text.split()
    is_other = words[0] in FUNCTION_WORDS or verbs.is_past(words[0]) or verbs.is_acting(words[0])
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
