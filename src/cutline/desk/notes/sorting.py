"""Sorting a photographer's notes into what is pictured and what must be held back.

No model may read a private word, so this goes by cues and by grammar. A description has one
subject and one verb, in the present, and names nobody by a pronoun. Whatever breaks that shape is
an aside. Typed notes seldom mark where one begins, so it is taken to begin as early as it could.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from cutline.desk.notes.reading import ORDER, is_finished
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import FUNCTION_WORDS, PREPOSITIONS, content_words
from cutline.desk.text.names import MONTH, REACH, WEEKDAY, is_name_like, preceding
from cutline.desk.text.titles import is_title
from cutline.formats.embargoes import passages

Kind = Literal["message", "restriction", "contact", "doubt"]
KINDS: tuple[Kind, ...] = ("restriction", "contact", "message", "doubt")
"""An aside with cues of several kinds is of the first."""

_BREAK = re.compile(
    r"[;|\n\[\]{}~*<>!]+|//|\s[-–—/]+\s|--+|—|\.{2,}|…|(?<=\w\w)\?+(?= [A-Z]|$)"
    r"|(?:(?<=[\w)\"”]{2})|(?<=\d))\.(?= |$)|[()](?!\d{3}\)| ?\d{3}-\d)"
)
_BRACKETED = re.compile(r"\[NAME\?]|\((?:\w+ )?[\w-]+\)")
_ABBREVIATION = re.compile(
    r"(?i)\b(?:st|no|supt|cllr|mt|ft|vs?|co|inc|[js]r|jan|feb|aug|sept?|oct|nov|dec|dept|univ|approx)$"
)
_PHRASE = re.compile(r"(?:[^,:]|(?<=\d)[,:](?=\d)|:(?=/))+")
_WORD = re.compile(r"w/|[@&+]|[^\W_]+(?:['’-][^\W_]+)*")
_MARK = re.compile(
    r"(?i)[ ,]*[(\[]?\b(?:(?:all )?(?:names? )?cq(?:['’]?d)?|sic|head ?shot)\b[)\]]?"
    r"|(?:^|[;,.] | - )(?:pool|file|(?:wx |weather )?feature|(?:wide|tight) ?shot|mug|portrait"
    r"|combo|close[ -]?up|selfie|b&w)(?=$|[;,.]| - )"
)
"""It vouches for a spelling or names a kind of picture, and ends where it stands."""
ABSENT = r"not (?:pictured|shown|present|in (?:the )?(?:shot|frame|photo|picture))"
_HARMLESS = re.compile(
    rf"(?i:{ABSENT})|(?i:probably|maybe)(?= [A-Z])"
    rf"|\b\d{{4}}-\d\d-\d\d\b|\b\d{{4}} ?[-–] ?\d{{4}}\b|\[NAME\?]"
)
_QUOTED = re.compile(
    r"(?i:\b(?:sign|placard|banner|poster|shirt|slogan|reading|reads|saying|chant|titled)\w*[,:]? )"
    r'["“]((?:(?!\d{3})[^"”@]){1,80})["”]'
    r"""|["“]((?:(?!Nam|Ident|Off )[A-Z][a-z'’]*(?: (?:of|the|and|in|to|a))*[ !?]?\b){1,8})["”]"""
)
"""The words on a sign, or a title."""
_PRIVILEGED = re.compile(r"(?i)record|\botr\b|\bnfp\b|background|confiden|between|private|attribut")
_SUBJECTS = re.compile(
    r"s?he[ds]?|they(?:re|ve|d|ll)?|th(?:ats|eres)|these|those|every(?:one|body)"
)
_CLAUSE_WORDS = re.compile(
    r"it|him|them|this|that|there|here|who[sd]?|whose|which|what|why|how|if|because|cos|coz|cuz|but"
    r"|so|though|although|unless|until|till?|since|then|also|really|actually|just|only|still|very"
    r"|already|again|always|ever|maybe|probably|ago|yesterday|tomorrow|tonight|soon|later|earlier"
    r"|lately|recently|anymore|might|will|would|could|should|must|gonna|has|have|had|was|were|been"
    r"|got|gets|do|does|did|some(?:one|body|thing)|any(?:one|body|thing)|ok|okay|fine|used"
)
_WEAK_WORDS = re.compile(r"it|him|them|how|until|then|still|just|only|again|gets|do|does|used")
_GIVING = re.compile(r"(?:giv|hand|show|offer|teach|serv|bring|read|feed|throw|pass)(?:e?s?|ing)")
_DAY = re.compile(rf"(?i){WEEKDAY}|{MONTH}|mon|tues?|weds?|thu\w*|fri|sat|sun")
_ELSEWHEN = re.compile(
    r"(?:next|last|every|all) (?:week|month|year|night|time|\w+day)|going to|due to"
)
_LEAD_IN = FUNCTION_WORDS | PREPOSITIONS
_DANGLING = _LEAD_IN - {"up", "down", "out"} | {"front"}
_POSSESSIVES = ("his", "her", "their", "its")
_ADVERB = re.compile(r"(?:new|fresh|part|bad|heavi|bright)ly|new|old")
_POSED = re.compile(
    r"seated|sat|stood|dressed|flanked|surrounded|joined|accompanied|watched|seen|pictured|shown"
    r"|held|parked|lit|covered|displayed|reflected|gathered|lined|left|ground|aged|shot|rose|saw"
    r"|led|read"
)
_POSITION = re.compile(r"(?i)\b(?:left|right|cent(?:er|re)|middle|(?:fore|back)ground|l-r)\b")
_ONLOOKING = re.compile(r"looks|watches|stands|sits|holds|listens|waits|smiles|laughs|applauds")
_PERSON = re.compile(r"(?:wo)?m[ae]n|guy|bloke|lady|boy|girl|kid|lad|child|one|people|person")
SHARE_IN_STORY = 0.75


@dataclass(frozen=True)
class HeldBack:
    """A stretch of the notes that no model reads and no draft holds."""

    text: str
    kind: Kind

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


class Sorted(NamedTuple):
    pictured: str
    held_back: tuple[HeldBack, ...]


_Span = tuple[int, int, Kind]


class _Cue(NamedTuple):
    start: int
    kind: Kind
    opens: bool
    """The aside begins with it."""
    is_weak: bool = False
    """A description may have it too."""


@lru_cache(256)
def sort_notes(notes: str, story: tuple[str, ...] = ()) -> Sorted:
    """What one of the `story`'s paragraphs says is public, and so is not in doubt."""
    notes = re.sub(r"([\W_]{8})[\W_]+([\W_]{4})", r"\1\2", notes)  # so that no search is slow
    marks = [HeldBack(mark[0].strip(" ,;.-()[]"), "message") for mark in _MARK.finditer(notes)]
    notes = _MARK.sub("", notes).strip(" ,;")
    spans = sorted(_asides(_masked(notes), _Public(story)))
    kept, at = "", 0
    for start, end, _ in spans:
        kept, at = f"{kept}{notes[at:start]}\0", end
    asides = (HeldBack(notes[start:end].strip(" ,:"), kind) for start, end, kind in spans)
    return Sorted(_closed_up(kept + notes[at:]), (*asides, *marks))


def unmistakable_asides(caption: str) -> Iterator[_Span]:
    """A finished caption may have any grammar, so only the plainest cues count there."""
    for kind in KINDS[:-1]:
        for found in _patterns()[kind, "unmistakable"].finditer(_plain(caption)):
            yield *found.span(), kind


def _masked(notes: str) -> str:
    """With a word of no meaning over whatever only looks like an aside. Offsets hold."""
    spans = [found.span(found.lastindex or 0) for found in _QUOTED.finditer(notes)]
    spans += [found.span() for found, _, _ in _cues_in(notes, "ordinary")]
    for start, end in spans:
        notes = notes[:start] + "x" * (end - start) + notes[end:]
    return notes


def _cues_in(text: str, *tables: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each match in the text as `_plain` has it, with its table and its list there."""
    plain = _plain(text)
    for (table, place), pattern in _patterns().items():
        if table in tables:
            yield from ((found, table, place) for found in pattern.finditer(plain))


@cache
def _patterns() -> dict[tuple[str, str], re.Pattern[str]]:
    tables = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))
    return {
        (table, place): re.compile(rf"(?<![\w-])(?:{_loosely('|'.join(cues))})(?![\w-])")
        for table, places in tables.items()
        for place, cues in places.items()
    }


def _loosely(pattern: str) -> str:
    """So that a space matches several, as `_plain` leaves them."""
    return re.sub(r"(\[.*?]|\(\?<.*?\)| \?)| ", lambda found: found[1] or " +", pattern)


def _plain(text: str) -> str:
    """In lower case, with each word's apostrophe moved to its end, so that offsets hold."""
    text = _HARMLESS.sub(lambda found: "_" * len(found[0]), text)
    lower = "".join(letter.lower()[0] for letter in text)
    return re.sub(r"(?<=\w)['’](\w+)", r"\1 ", lower)


class _Public:
    def __init__(self, story: Sequence[str]) -> None:
        self._paragraphs = list(map(content_words, story))
        self.words = set().union(*self._paragraphs)

    def says(self, text: str) -> bool:
        words = content_words(text)
        shared = max((len(words & paragraph) for paragraph in self._paragraphs), default=0)
        return shared >= max(3, SHARE_IN_STORY * len(words))

    def bears_out(self, text: str) -> bool:
        """Whether it has half the words. A name, a place or a date needs no bearing out."""
        small = content_words(
            re.sub(r"\b(?:[A-Z][a-z]|\d)\w*", "", text.strip()[:1].lower() + text.strip()[1:])
        )
        return 2 * len(small & self.words) >= len(small)


def _asides(notes: str, public: _Public) -> Iterator[_Span]:
    """The first segment that describes is cut where it stops. A later one must do so throughout."""
    kept: list[tuple[int, int]] = []
    follows_an_aside = is_privileged = False
    for number, (start, end) in enumerate(segments := _segments(notes)):
        text = notes[start:end]
        is_bracketed = notes[:start].endswith("(")
        cues = _cues(text, public, bool(kept), is_stopped=notes.startswith(".", end))
        if is_privileged:
            cues.append(_Cue(0, "restriction", True))
        elif kept and not (is_bracketed or _goes_on(text, public)):
            is_complete = any(_describes(notes[slice(*span)]) for span in kept)
            if follows_an_aside or (is_complete and not public.bears_out(text)):
                cues.append(_Cue(0, "doubt", True))
        if number == 0 and _is_a_salutation(notes, segments, public):
            cues.append(_Cue(0, "message", True))
        if not cues:
            kept.append((start, end))
            continue
        kind = next(kind for kind in KINDS if any(cue.kind == kind for cue in cues))
        begins = 0 if kept else _beginning(text, min(cues, key=lambda c: (c.start, not c.opens)))
        ends = _resumption(text, cues, kind, is_opening=not (kept or begins))
        if kind == "restriction" and _PRIVILEGED.search(text[begins:]):
            is_bare = len(content_words(text[begins:])) < 3
            if is_bare and not begins and kept[1:] and not _words(notes[end:]):
                yield *kept.pop(), kind  # it is said of what came before
            is_privileged = bool(kept or begins or is_bare)  # and of all that comes after
        yield start + begins, start + ends, kind
        if begins or ends < len(text):
            kept.append((start, end))
        follows_an_aside = bool(kept) and ends == len(text) and not is_bracketed


def _cues(segment: str, public: _Public, is_later: bool, is_stopped: bool) -> list[_Cue]:
    cues = list(_listed_cues(segment, public))
    # A caption in whole sentences may have any grammar.
    if is_later or not (is_stopped and is_finished(f"{segment.strip()}.")):
        for phrase in (one for one in _PHRASE.finditer(segment) if not public.says(one[0])):
            found = _grammar_cues(phrase[0], is_later)
            cues += [cue._replace(start=cue.start + phrase.start()) for cue in found]
    if len(cues) == 1 and cues[0].is_weak and not is_later:
        before = segment[: cues[0].start]
        if "," not in before and len(_words(segment)) > 3:
            return []
    return cues


def _is_a_salutation(notes: str, segments: Sequence[tuple[int, int]], public: _Public) -> bool:
    """As in "Jan - these are for Sunday. Reyes checks a hive", but not "Reyes; can crop"."""
    if len(segments) < 2 or len(_words(notes[slice(*segments[0])])) > 1:
        return False
    second = notes[slice(*segments[1])]
    is_aside = bool(_cues(second, public, is_later=False, is_stopped=False))
    return is_aside and (len(segments) > 2 or len(_words(second)) > 8)


def _describes(text: str) -> bool:
    """Whether it says more than who, so that a further fragment may be about anything."""
    words = [word[0] for word in _words(text)]
    return any(word in PREPOSITIONS or lexicon.is_acting(word) for word in words[:-1])


def _goes_on(text: str, public: _Public) -> bool:
    """Whether it plainly takes the description up again."""
    first = "".join(word[0] for word in _words(text)[:1])
    is_acting = lexicon.is_acting(first) or (first.endswith("ing") and not lexicon.is_common(first))
    is_joined = first in PREPOSITIONS or (is_acting and len(_words(text)) > 1)
    return (
        is_joined
        or bool(_POSITION.search(text) or ORDER.search(text) or re.search(ABSENT, text))
        or public.says(text)
    )


def _segments(notes: str) -> list[tuple[int, int]]:
    """Sentences, and whatever stands between brackets, dashes and the like."""
    start, bounds = 0, []
    for found in _BREAK.finditer(_BRACKETED.sub(_unless_an_aside, notes)):
        word = "".join(re.findall(r"\w+$", notes[max(0, found.start() - 12) : found.start()]))
        is_short = _ABBREVIATION.search(word) or (len(word) < 5 and is_title(word.title()))
        if not (found[0] == "." and is_short):
            bounds.append((start, found.start()))
            start = found.end()
    return [(a, b) for a, b in (*bounds, (start, len(notes))) if _WORD.search(notes, a, b)]


def _unless_an_aside(bracketed: re.Match[str]) -> str:
    """A side, an age or a role in brackets is part of its sentence."""
    return bracketed[0] if any(_cues_in(bracketed[0], *KINDS)) else "_" * len(bracketed[0])


def _words(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(_plain(text)))


def _listed_cues(text: str, public: _Public) -> Iterator[_Cue]:
    for found, table, place in _cues_in(text, *KINDS, "sensitive"):
        is_public = table == "sensitive" and content_words(found[0]) <= public.words
        if not (is_public or _is_in_a_name(text, *found.span())):
            kind = next((kind for kind in KINDS if kind == table), KINDS[-1])
            opens = place not in ("within", "weak") or found[0] in ("i", "im", "ive", "we", "my")
            yield _Cue(found.start(), kind, opens, place == "weak")
    for term in passages(text):
        yield _Cue(max(text.find(term), 0), "restriction", True)


def _is_in_a_name(text: str, start: int, end: int) -> bool:
    """As in "Sue Frame", where each word is a cue, and in "U.S." and "I-80"."""
    typed, before = text[start:end], preceding(text, start)
    follows_a_capital = re.search(r"[A-Z]\w+ $", before)
    leads_a_capital = start and re.match(r" [A-Z][a-z]", text[end : end + 3])
    is_capitalised = typed.istitle() and len(typed) > 2 and " " not in typed
    is_initial = re.match(r"U\.S|I-?\d", text[start : start + 3])
    return bool(is_initial or (is_capitalised and (follows_a_capital or leads_a_capital)))


def _grammar_cues(text: str, is_later: bool) -> Iterator[_Cue]:
    """Where the phrase stops describing. A later sentence has no verb of its own to spend."""
    if found := _ELSEWHEN.search(_plain(text)):
        yield _Cue(found.start(), "doubt", False)
    words, has_verb = _words(text), False
    spelt = ["", "", "", *(word[0] for word in words), ""]
    for number, word in enumerate(words):
        *behind, this, after = spelt[number : number + 5]
        before = behind[-1]
        follows_a_noun = bool(before) and before not in _LEAD_IN and not _ADVERB.fullmatch(before)
        opens = bool(_SUBJECTS.fullmatch(this)) or this in _POSSESSIVES
        if _SUBJECTS.fullmatch(this):
            is_cue = before not in ("where", "as", "while") or is_later
        elif this in (*_POSSESSIVES, "a", "an", "the"):
            is_cue = _begins_anew(behind, has_verb) if follows_a_noun else opens and not before
        elif this in ("is", "are"):
            is_participle = lexicon.is_acting(after) or lexicon.is_past(after)
            is_placing = after in PREPOSITIONS or is_participle or _POSED.fullmatch(after)
            has_verb &= "as" not in behind  # "as trains are delayed"
            is_cue = has_verb or is_later or not (is_placing or is_name_like(after))
            is_cue &= not _POSITION.search(" ".join(spelt[number + 4 : number + 7]))
            has_verb = True
        elif lexicon.is_past(this) and not _POSED.fullmatch(this) and after != "by":
            is_cue = (has_verb or is_later) and (follows_a_noun or (is_later and not before))
            is_cue &= "where" not in behind and before not in ("being", "is", "are")
            has_verb |= follows_a_noun
        else:
            is_acronym = text[word.start() : word.end()].isupper() and not text.isupper()
            is_cue = bool(_CLAUSE_WORDS.fullmatch(this)) and not is_acronym
            if is_later and follows_a_noun and after and not has_verb:
                is_cue |= lexicon.is_present(this) and not _ONLOOKING.fullmatch(this)
            has_verb |= this in PREPOSITIONS or (follows_a_noun and _is_verb(this))
        if is_cue:
            yield _Cue(word.start(), "doubt", opens, bool(_WEAK_WORDS.fullmatch(this)))


def _begins_anew(behind: Sequence[str], has_verb: bool) -> bool:
    """Whether an article after these words follows an order or opens a clause, and no object."""
    *_, earlier, before = behind
    is_a_verb = lexicon.is_verb(before)
    if not earlier and is_a_verb and before == lexicon.lemma(before):
        return True
    has_plain_verb = is_a_verb and (earlier in ("to", "and") or earlier.endswith("s"))
    is_given = any(map(_GIVING.fullmatch, behind))  # "gives the team a send-off"
    return has_verb and not (_is_verb(before) or has_plain_verb or is_given)


def _is_verb(word: str) -> bool:
    return lexicon.is_present(word) or lexicon.is_acting(word)


def _beginning(segment: str, cue: _Cue) -> int:
    """Where the aside begins that has this cue as its first."""
    comma = max(one.start() for one in re.finditer(r"^|[,:](?!\d)", segment[: cue.start]))
    words = [word for word in _words(segment) if comma <= word.start() < cue.start]
    count = len(words) if cue.opens else _safe_count([word[0] for word in words])
    while count and words[count - 1][0] in _DANGLING:
        count -= 1
    if count > 1 or (count and cue.opens and not lexicon.is_plain(words[0][0])):
        return words[count].start() if count < len(words) else cue.start
    first, *more = [word[0] for word in _words(segment[:comma])] or [""]
    is_its_own = not more and (lexicon.is_plain(first) or segment[comma:].startswith(":"))
    return 0 if is_its_own else comma  # as in "soft, run it small" and "Bob: here it is"


def _safe_count(words: Sequence[str]) -> int:
    """Back to the last preposition, since the nouns that follow one may be the aside's subject."""
    joints = [at for at, word in enumerate(words[:-1]) if word in PREPOSITIONS]
    verbs = [at for at, word in enumerate(words[:-2]) if at and _is_verb(word)]
    if not (joints or verbs):
        return 0
    count = joints[-1] if joints else max(len(words) - 2, verbs[0] + 2)
    return count - 1 if count > 2 and _PERSON.fullmatch(words[count - 1]) else count


def _resumption(segment: str, cues: Sequence[_Cue], kind: Kind, is_opening: bool) -> int:
    """Where the description goes on after a message or an embargo, with no stop between them."""
    if kind == "doubt" or _PRIVILEGED.search(segment):
        return len(segment)
    last = max(cues).start
    words = [one for one in _words(segment) if one.start() >= last]
    for count, (word, following) in enumerate(pairwise(words), 1):
        is_new_phrase = "," in segment[word.end() : following.start()]
        rest = segment[following.start() :][:REACH]
        if is_new_phrase and kind == "message" and _goes_on(rest, _Public(())):
            return following.start()
        typed = (segment[one.start() : one.end()] for one in (word, following))
        is_somebody = following[0] == "a" and lexicon.is_present("".join(rest.split()[2:3]))
        if is_opening and len(words) - count > 3 and (is_somebody or _is_a_subject(*typed)):
            return following.start()
    return len(segment)


def _is_a_subject(before: str, word: str) -> bool:
    """Whether it is a title or a name's first word, and no object of the word before."""
    is_named = is_title(word) or is_name_like(word) or word.istitle()
    is_second = before.istitle() and is_name_like(before) and not _DAY.fullmatch(before)
    is_small = not _LEAD_IN.isdisjoint(re.findall(r"\w+", f"{before} {word}".lower()))
    return is_named and word.isalpha() and not (is_second or is_small or _DAY.fullmatch(word))


def _closed_up(kept: str) -> str:
    """Without the punctuation that stood around the asides, each of which is now a NUL."""
    kept = re.sub(r"[(\[][\s\0,;.?]*\0[\s,;.?]*[)\]]", "", kept)
    kept = re.sub(r'(?<!\S)["“]\0["”]?', "\0", kept)
    gap = r"[\s,;:|/~*<>!?–—…(\[-]*\.*\s*\0(?:[\s\0,;:.|/~*<>!?–—…)\]-])*"
    pieces = [piece for piece in re.split(gap, kept) if piece.strip()]
    return " ".join(", ".join(pieces).replace("\n", "; ").split()).replace("…", "").strip(" ,;:-")
