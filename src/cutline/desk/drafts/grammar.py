"""The phrases of a photographer's notes, as English subjects and verbs."""

import re
from itertools import pairwise

from cutline.desk.notes.usage import Usage
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import FUNCTION_WORDS, dictionary, is_common, lemma
from cutline.desk.text.titles import is_title

# Noun phrases in telegraphic notes: their kind, their number, and the articles that they lack.


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PREPOSITIONS = _set(
    """about above aboard across after against ahead along alongside amid among around as at atop
    before behind below beneath beside between by during for from in inside into near next of off
    on onto outside over past through to toward towards under underneath with within without"""
)
_JOINERS = _set("and or but while where who which that when")
DETERMINERS = _set(
    """a an the this that these those his her its their our my your some any each every several
    many most all both no another other one two three four five six seven eight nine ten"""
)
_NO_NOUNS = _set(
    """out up down back away together outdoors indoors home left right center centre today there
    here him them it himself herself themselves aloft ashore onstage offshore upstairs goodbye
    something someone somebody anything everything nothing"""
)
_UNCOUNTED = _set(
    """water soil sand snow rain ice mud smoke fog dust debris rubble wreckage damage food bread
    rice grain wheat corn hay fruit produce coffee tea milk wine beer oil fuel gas coal steel wood
    timber paper plastic concrete grass equipment gear machinery furniture luggage baggage cargo
    freight aid rubbish trash garbage litter waste traffic weather music art research evidence
    testimony feedback information data software legislation money cash work play staff police
    security livestock cattle wildlife fish meat medicine blood health education justice peace
    violence change reform support help pay protection construction maintenance progress training
    practice history power energy land air sunset sunrise dawn dusk night noon midnight lunch dinner
    breakfast tobacco compost floodwater translation silver gold cotton cloth graffiti paint mail
    jewelry jewellery merchandise cancer"""
)
_DEFINITE = _set(
    """capitol harbour harbor port quay pier dock beach shore coast river sea sky sun ground floor
    street road audience government media press public podium lectern stage pitch field city town
    membership year village council parliament courthouse airport border camera background
    foreground crew team"""
)
_RELATIONAL = _set(
    """top bottom front back side edge end start opening launch middle center centre head base
    entrance exterior interior remains ruins site scene aftermath anniversary signing results"""
)
_GOING_TO = _set("speak talk listen wave go walk head return react respond come next close visit")
_ORDINAL = re.compile(
    r"first|second|third|last|(?:hott|cold|bigg|larg|old|new|lat|high)est"
    r"|final|annual|main|same|only|\d+(?:st|nd|rd|th)"
)
_IDIOM = re.compile(
    r"(?:in (?:front|court|line|bed|hospital|prison|jail|class|school|session|person|uniform"
    r"|protest|honou?r|memory|favou?r|\w+ grade)|on (?:top|board|deck|stage|strike|trial|display"
    r"|fire|foot|duty|patrol|horseback|campus|behalf)|at (?:sea|school|church|anchor)|by \w+"
    r"|(?:takes?|taking) (?:part|place|office|cover|shelter|aim)|(?:leaves?|leaving) court)$"
)
EVENTS = _set(
    """meeting mtg session hearing rally march protest demonstration ceremony conference summit
    debate briefing interview visit tour night party dinner gala reception festival parade vigil
    funeral service wedding match game race final practice training workshop class lesson lecture
    talk talks speech presentation panel launch opening reopening sailing crossing flight trial
    concert show rehearsal performance event fair hackathon strike storm flood election vote count
    drill exercise celebration break fire demo keynote retreat sprint discussion tournament
    championship meetup"""
)
PLACES = _set(
    """home house office building center centre hall school university college campus hospital
    clinic farm ranch factory plant facility site warehouse store shop market park garden stadium
    arena station terminal airport harbour harbor port quay pier dock church museum library court
    courthouse capitol headquarters hotel restaurant cafe studio lab laboratory camp shelter"""
)
GROUPS = _set("crowd team group audience family crew class delegation band couple panel board")
_PEOPLE = _set(
    """people men women children police staff folks kids faces man woman person boy girl child baby
    member son daughter wife husband mother father friend parent guest fan chef cook judge
    employee trustee nominee refugee attendee advocate graduate delegate activist veteran native"""
)


def is_plural(noun: str) -> bool:
    lower = noun.lower().strip(",.")
    is_changed = lemma(lower) != lower and lower.endswith(("s", "men", "ren", "eet", "ice"))
    is_unlisted = lower.endswith(("ers", "ees", "ists", "ants"))
    return is_changed or is_unlisted or lower in ("people", "police", "cattle", "staff")


def is_person(noun: str) -> bool:
    """Whether it names a kind of person. The ending misleads now and then, as in "container"."""
    lower = noun.lower().strip(",.")
    has_ending = re.search(r"\w{3}(?:er|or|ist|ian|ant|(?<!m)ent|man)$", lemma(lower))
    return lower in _PEOPLE or lemma(lower) in _PEOPLE or is_title(noun) or bool(has_ending)


def is_noun(word: str) -> bool:
    """The dictionary has no parts of speech, but an adjective has its adverb."""
    lower, words = word.lower().strip(",.'’"), dictionary()
    if lower in FUNCTION_WORDS | _NO_NOUNS - {"home", "center", "centre"} or "'t" in lower:
        return False
    if is_plural(lower) or lower in _UNCOUNTED | _DEFINITE | EVENTS | PLACES | GROUPS | _PEOPLE:
        return True
    if lower.endswith("ing") or lexicon.is_past(lower) or re.search(r"[^il]ly$|-based$", lower):
        return lower in lexicon.NOUNS_IN_ING
    adverbs = (
        f"{lower}ly",
        f"{lower}ally",
        f"{lower[:-1]}ily",
        f"{lower[:-1]}y" * lower.endswith("ble"),
    )
    has_ending = re.search(r"(?:al|[ae]nt|ous|ive|ful|ic|less|ble|ary|y|afe|ate)$", lower)
    return not (has_ending and any(one in words for one in adverbs) and not is_title(lower))


def is_noun_phrase(phrase: str) -> bool:
    first = phrase.split()[0].lower()
    is_opener = first in FUNCTION_WORDS - DETERMINERS or first in ("no", "most", "some", "now")
    is_clause = any(
        lexicon.is_past(word) for word in phrase.split()[1:2] if len(phrase.split()) < 3
    )
    return is_noun(head_of(phrase)) and not is_opener and not is_clause and "n't" not in phrase


def head_of(phrase: str) -> str:
    """The noun that the phrase is about: the last word before any preposition."""
    words = re.split(r"[,:(]", phrase)[0].split()
    before = next((words[:at] for at, w in enumerate(words) if at and _ends_a_run(w)), words)
    named = [word for word in before if not re.fullmatch(r"[IVX]+!?|#?\d+", word)]
    return (named or before or [""])[-1].strip("!.")


def with_articles(phrase: str, usage: Usage, before: str = "") -> str:
    """`before` is the word that the phrase follows. Brackets and quotations are left alone."""
    words, written, at = re.findall(r"""\([^()]*\)\S*|["“][^"”]*["”]\S*|\S+""", phrase), [], 0
    while at < len(words):
        previous = words[at - 1] if at else before
        is_to_do = previous == "to" and not (at > 1 and lemma(words[at - 2]) in _GOING_TO)
        run = _run(words[at:], "to do" if is_to_do and lemma(before) not in _GOING_TO else previous)
        following = "".join(words[at + len(run) :][:1])
        if run and (article := _article(run, previous, following, usage)):
            written.append(article)
        written += run or [words[at]]
        at += len(run) or 1
    return " ".join(written)


def _ends_a_run(word: str) -> bool:
    return word.rstrip(",") in PREPOSITIONS | _JOINERS or word[0] in '("“'


def _run(words: list[str], previous: str) -> list[str]:
    """The noun phrase that begins here, if one does."""
    run: list[str] = []
    for word, following in pairwise([*words, ""]):
        bare = word.rstrip(",:")
        is_modifier = bool(run) and run[-1] in DETERMINERS
        is_verb = lexicon.is_acting(bare, following) and not is_modifier
        is_verb |= not run and previous == "to do" and lemma(bare) == bare and lexicon.is_verb(bare)
        is_verb |= bool(run) and lexicon.is_past(bare) and (not following or _ends_a_run(following))
        is_verb |= not run and previous in ("who", "which")
        is_verb |= not run and previous == "and" and lemma(bare) in lexicon.USUAL
        if _ends_a_run(word) or is_verb or (bare in _NO_NOUNS - {"home"} and not run):
            break
        run.append(word)
        if word != bare:
            break
    return run


def _article(run: list[str], previous: str, following: str, usage: Usage) -> str:
    words = [word.rstrip(",:") for word in run]
    owner = next((at for at, word in enumerate(words) if re.search(r"['’]s?$", word)), None)
    if owner is not None:
        words = [*words[:owner], re.sub(r"['’]s?$", "", words[owner])]
    if not all(words) or (owner is not None and not (is_common(words[-1]) and is_noun(words[-1]))):
        return ""
    first, head, text = words[0], words[-1], " ".join(words)
    is_counted = first[0] in "$£€-[" or (first[0].isdigit() and is_plural(head))
    if first.lower() in DETERMINERS | FUNCTION_WORDS or is_counted or first.isdigit():
        return ""
    if not head.islower() and not _ORDINAL.fullmatch(first):
        return "the" * usage.takes_the(text, following)
    if _IDIOM.match(f"{previous} {text}") or text in _NO_NOUNS or head in FUNCTION_WORDS:
        return ""
    if _ORDINAL.fullmatch(first) or (head in _RELATIONAL and following == "of"):
        return "the"
    if (
        is_plural(head)
        or (is_plural(first) and len(words) == 2)
        or head in _UNCOUNTED
        or usage.is_uncounted(head)
        or not is_noun(head)
    ):
        return ""
    if text in _DEFINITE or not first.islower() or usage.is_definite(text):
        return "the"
    return indefinite(first)


def indefinite(word: str) -> str:
    short_u = r"u(?!ni|s[eu]|ti)|uni(?:de|n[fhjstv]|m[ap])"
    has_vowel = re.match(rf"(?i:[aeio]|{short_u}|hour|hono|heir)|8|[FHLMNRSX][A-Z]", word)
    return "an" if has_vowel and not word.lower().startswith(("eu", "one")) else "a"


# The phrases of a photographer's notes, as subjects and verbs.

LONGEST_SUBJECT = 30
_POSTURES = {"seated": "sitting", "sat": "sitting", "stood": "standing", "portrait": "posing"}
_STATES = re.compile(r" (?:out|with|by|about|at|over|for|to|in|on)\b|$")


def predicate(phrase: str, is_plural: bool, usage: Usage, is_verb: bool = False) -> str | None:
    """In the present tense, if the phrase begins with a verb."""
    first, rest = re.split(r"(?=[ ,])|$", phrase, maxsplit=1)
    if not first:
        return None
    word = _POSTURES.get(first.lower(), first.lower() if not usage.names_a_thing(first) else first)
    following = "".join(rest.split()[:1])
    is_finite = lexicon.is_present(word) and (
        lemma(word) in lexicon.USUAL or not _STATES.match(rest)
    )
    if lexicon.is_acting(word, following):
        verb = lexicon.present(lexicon.stem_of(word) or word, is_plural)
        rest = re.sub(r"^([^,]*? and )(\w+ing)\b", lambda and_: _second(and_, is_plural), rest)
    elif is_finite or word in ("is", "are") or (is_plural and (word in lexicon.USUAL or is_verb)):
        verb = word
    elif lexicon.is_past(word):
        is_state = (
            word.endswith(("ed", "en")) and _STATES.match(rest) and lemma(word) not in lexicon.USUAL
        )
        verb = f"{lexicon.present('be', is_plural)} {word}" if is_state else word
    else:
        return None
    rest = with_articles(rest, usage, word) if rest.strip(" ,") else ""
    return f"{verb}{'' if rest.startswith(',') else ' '}{rest}".strip()


def clause(phrase: str, usage: Usage) -> tuple[str, str | None]:
    """A phrase that begins with a noun, as its subject and, if it has a verb, its predicate."""
    words = phrase.split()
    for at, (previous, word) in enumerate(pairwise(words[: LONGEST_SUBJECT + 1]), 1):
        word = word.rstrip(",")
        if previous in DETERMINERS | PREPOSITIONS or previous.endswith(("'s", "’s")):
            continue
        if word in ("who", "which", "that", "where", "while"):
            break
        subject = " ".join(words[:at]).rstrip(",")
        is_plural = is_several(subject)
        is_usual = word in {lexicon.present(stem, is_plural) for stem in lexicon.USUAL}
        is_theirs = lexicon.is_verb(word) if is_plural else lexicon.is_present(word)
        is_usual |= (
            is_theirs
            and word not in FUNCTION_WORDS
            and is_person(previous)
            and (is_plural or at < len(words) - 1)
        )
        is_usual = is_usual and at < len(words) - (not is_plural) and words[at + 1 :][:1] != ["of"]
        is_usual = is_usual and previous not in lexicon.NOUNS_IN_ING
        could_be = is_usual or word in ("is", "are", "has", "have") or word.endswith("ing")
        is_open = subject.count("(") > subject.count(")")
        is_open = is_open or len(re.findall('["“”]', subject)) % 2 == 1
        rest = " ".join(words[at:])
        if could_be and not is_open and (action := predicate(rest, is_plural, usage, is_usual)):
            return with_articles(subject, usage), action
    return with_articles(phrase, usage), None


def is_several(subject: str) -> bool:
    opening = re.split(rf" (?:{'|'.join(PREPOSITIONS)}) ", subject)[0]
    head = head_of(subject)
    is_name = head[:1].isupper() and " " in opening and not is_person(head)
    return " and " in opening or (is_plural(head) and not is_name)


def is_modifier(phrase: str) -> bool:
    """As in "closed signs" and "smiling faces", or a plural that could be a verb: "plants"."""
    first, following = [*phrase.split(), ""][:2]
    is_adjective = first.endswith(("ed", "en")) and lexicon.is_past(first)
    is_adjective = is_adjective or first in ("smiling", "cheering", "waiting", "striking")
    is_before_noun = following.islower() and following not in PREPOSITIONS | DETERMINERS
    return (is_adjective and is_before_noun) or lexicon.is_present(first.lower())


def _second(found: re.Match[str], is_plural: bool) -> str:
    stem = lexicon.stem_of(found[2]) if lexicon.is_acting(found[2]) else None
    return found[1] + lexicon.present(stem, is_plural) if stem else found[0]
