"""What wire agencies write around a caption for editors: slugs, datelines and notes."""

import re
from collections.abc import Iterator

_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_NTH = r"\d\d?(?i:st|nd|rd|th)?"
_DAY = (
    rf"(?:{_MONTH} {_NTH},? \d{{4}}|{_NTH} {_MONTH},? \d{{4}}|\d{{4}}[/-]\d\d[/-]\d\d"
    r"|\d\d?[./]\d\d?[./]\d{2,4})"
)
_WHEN = (
    rf"(?:(?:(?i:[a-z]+day|circa)|{_NTH}),? )?"
    rf"(?:{_DAY}|{_MONTH}(?: {_NTH})?(?:,? \d{{4}})?|\d{{4}}s?|UNDATED)"
)
_DASH = r"(?: ?(?:--+|[–—]) ?| - ?|- )"
_CAPITALS = r"[^\W\d_a-z](?:[^\W\d_a-z]|[.'’])[^a-z:]{0,60}?"
_PLACE = r"[^\W\d_a-z][\w.'’-]*(?:,? (?:[^\W\d_a-z][\w.'’-]*|de|del|of|am|an der)){0,6}"
_SLUG = (
    r"(?:FILE(?: PHOTO| PICTURE| IMAGE)?S?|ARCHIV(?:E|O|ES|BILD)?(?: PHOTO)?|TOPSHOTS?|REFILE"
    r"|HANDOUT(?: PHOTO| IMAGE)?|CORRECTION|RETRANSMISSION|EXCLUSIVE|BESTPIX|RESENDING)"
)
# The first words of a note in capitals.
_NOTE = (
    r"(?:(?:FOR |STRICTLY |IMAGE |RESTRICTED TO |HANDOUT ){0,3}EDITORIAL (?:USE|ONLY)"
    r"|(?:MANDATORY|MUST) CREDIT|NO (?:RE-?SALES?|SALES?|ARCHIV\w+|USE (?:IN|AFTER|WITH)|COMMERCIAL"
    r"|[A-Z]+ (?:USE|SALES)\b|THIRD PARTY|MARKETING|ADVERTISING|LICENSING|SYNDICATION)"
    r"|FREE FOR (?:EDITORIAL|USE)"
    r"|NOT FOR (?:USE|RESALE|PUBLICATION|SYNDICATION|COMMERCIAL)|ATTENTION EDITORS|ATTN:? ED\w+"
    r"|(?:STRICTLY |UNDER )?EMBARGO(?:ED)?(?= TO| UNTIL| TILL| FOR| \d)|EMBARGOED(?=:| -)"
    r"|NOTE TO (?:EDITORS|EDS|USERS?)|ED(?:ITOR)?['’]?S?['’]? NOTE|EDS(?=:)|TO GO WITH|TO MATCH"
    r"|THIS (?:IMAGE|PICTURE|PHOTO) (?:HAS BEEN|WAS|IS) (?:SUPPLIED|PROVIDED|PROCESSED)"
    r"|(?:CORRECTS|CLARIFIES|RETRANSMITTING|RETRANSMITTED)(?= [A-Z]{2})|(?:HOLD|ADVANCE) FOR"
    r"|(?:CORRECTING|ADDS|ADDING|UPDATES) (?:NAME|DATE|BYLINE|CAPTION|SPELLING|ID|INFO|YEAR)\w*"
    r"|FOR USE (?:AS|WITH)|(?:GRAPHIC|SENSITIVE) (?:CONTENT|MATERIAL)|QUALITY REPEAT|TPX IMAGES"
    r"|BEST QUALITY AVAILABLE|ALTERNAT\w+ CROP|ORG XMIT|ONE[ -]TIME USE|PUBLICATIONx|SEARCH [\"“]"
    r"|(?:MAGS|TV|INTERNET|ONLINE|[A-Z]+ (?:AND|&) [A-Z]+) OUT\b|[A-Z]+ OUT(?=\W+NO [A-Z]))"
)
_NOTE_WORDS = (
    r"(?: (?:ONLY|USE|SALES?|ARCHIVES?|NAME|DATE|BYLINE|CAPTION|SPELLING|TO|UNTIL|GMT|BST|\d+"
    rf"|[A-Z]+DAY|(?=[A-Z]{{3}}){_MONTH})\b){{0,12}}"
)
_SEPARATOR = rf"(?:{_DASH}| ?(?:[;*/]+|:(?!\d)) ?|(?:(?<=\w\w)|(?<=\d))\.(?!\d) ?)"
_SENTENCE_FOLLOWS = r"(?=[^a-z]{0,12}[a-z])"
_OPENING = re.compile(
    "|".join(
        (
            rf"{_SLUG}(?:{_DASH}| ?: ?| / |\. )|[(\[](?i:{_SLUG})[)\]]:? ?|TOPSHOTS? |FILE PHOTO ",
            rf"(?i:file (?:photo|picture|image))(?:{_DASH}|: )(?=.{{0,80}} [a-z]+ [a-z]+)",
            r"\*{2,3}[^*a-z]{1,200}\*{2,3} ?|(?:EDITORS NOTE: )?(?i:graphic content) / ",
            r"epa(?:select epa)?\d{8} |\d{6}-[A-Z]-\w{4,5}-\d{3,4} ",  # a photo's number
            rf"[(\[]-*(?:{_NOTE}|(?i:editor['’]?s['’]? note|editorial use)|[A-Z ,]+ OUT\b)"
            r"[^()\[\]]{0,300}[)\]]:? ?",
            rf"{_NOTE}(?:[^a-z]{{0,200}}?{_SEPARATOR}|{_NOTE_WORDS} {_SENTENCE_FOLLOWS})",
            r"Embargoed (?:to|until) [\w :,]{4,50}(?:\. ?| - )",
            # PARIS, FRANCE - MARCH 05:
            rf"{_CAPITALS}(?:, {_PLACE})?(?:{_DASH}|[,-] ?(?!\d{{4}}s?[: ])){_WHEN}"
            rf"(?: ?: ?|{_DASH})|(?=[^,:]{{2,30}},){_PLACE}{_DASH}{_WHEN} ?: ",
            # (240305) -- PARIS, March 5, 2024 (Xinhua) --
            rf"(?:\(\d{{6}}\){_DASH})?{_CAPITALS}(?:, {_PLACE})?"
            rf"(?:, {_WHEN} \([A-Z]\w+\)| \((?:Xinhua|AP|AFP|UPI|Reuters|Yonhap)\)){_DASH}",
            # Berlin, Germany. 4th Mar, 2024.
            rf"(?=[^,.]{{2,30}},){_PLACE}(?<=\.) {_NTH} {_MONTH},? \d{{4}}\. ",
            # NORFOLK, Va. (March 5, 2024)
            rf"{_CAPITALS}(?:, {_PLACE})? \({_DAY}\)(?:{_DASH}|:? )(?![a-z])",
            # PARIS, FRANCE:
            r"(?![^a-z]*\b(?:LEFT|RIGHT|TOP|ABOVE|BELOW|BOTTOM|FROM)\b)[A-Z]{3}[A-Z .'-]{1,25}, "
            rf"[A-Z][A-Z .'-]{{1,25}}(?:: |{_DASH}){_SENTENCE_FOLLOWS}",
            # 05 March 2024, Bavaria, Munich:
            rf"{_DAY}(?:,|{_DASH}) ?(?=[^,:]{{2,30}},){_PLACE}(?:: |{_DASH})",
            rf"{_DAY}; [^;]{{3,50}}; (?:USA; )?",
            # Soccer Football - League - A v B - Ground, Town - March 5, 2024
            rf"(?:(?:[^-]|-\w){{2,70}} - ){{3,6}}{_DAY}(?:\.| -)? (?![a-z])",
        )
    )
)
# The Press Association's sentences, between which the caption may go on.
ASIDES = re.compile(
    r"(?<=[.!?\"”'’]) (?:(?:PRESS ASSOCIATION|PA) Photo\.|See PA story [^.]{1,60}\."
    rf"|(?:Picture|Issue) date:? (?:[A-Z][a-z]+,? )?{_DAY}\.)"
)
_NOTE_START = re.compile(
    r"(?P<certain>\*\*\* ?Local Caption|\+\+\+ ?(?:\(c\) )?dpa|\((?:[A-Z ]{2,40} - )?Tags:"
    r"|NOTE TO (?:EDITORS|USER)|(?:For e|E)ditorial [Uu]se [Oo]nly|(?i:restricted to editorial use)"
    rf"|No commercial use|DFL [Rr]egulations)|(?<![\w\"“'‘]){_NOTE}"
)


def opening(text: str) -> int:
    """How many of its first characters are furniture."""
    at = 0
    for _ in range(12):
        if not (match := _OPENING.match(text, at, 1000)) or match.end() == len(text):
            break
        at = match.end() + (text[match.end()] == " ")
    return at


def notes(text: str) -> Iterator[tuple[int, bool]]:
    """Where a note may begin, and whether all that follows is sure to be part of it."""
    return ((match.start(), bool(match["certain"])) for match in _NOTE_START.finditer(text))
