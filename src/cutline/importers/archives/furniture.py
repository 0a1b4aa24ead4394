"""What wire agencies write around a caption for editors: slugs, datelines and notes."""

import re
from collections.abc import Iterator

_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = rf"(?:{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH},? \d{{4}}|\d{{4}}[/-]\d\d[/-]\d\d|\d\d?[./]\d\d?[./]\d{{2,4}})"
_WHEN = (
    rf"(?:{_DAY}|(?:(?:[A-Z]+DAY|CIRCA|\d\d?),? )?(?:{_MONTH}(?: \d\d?)?(?:,? \d{{4}})?|\d{{4}}s?))"
)
_DASH = r"(?: ?(?:--+|[–—]) ?| - ?|- )"
_CAPITALS = r"[^\W\d_a-z]{2}[^a-z:]{0,60}?"
_PLACE = r"[^\W\d_a-z][\w.'’-]*(?:,? (?:[^\W\d_a-z][\w.'’-]*|de|del|of|am|an der)){0,6}"
_SLUG = (
    r"(?:FILE(?: PHOTO| PICTURE| IMAGE)?S?|ARCHIVE?(?: PHOTO)?|ARCHIVO|TOPSHOTS?|HANDOUT|REFILE"
    r"|CORRECTION|ADDITION|RETRANSMISSION|EXCLUSIVE|PREMIUM|POOL|BESTPIX|RESENDING|REPEAT)"
)
# The first words of a note in capitals.
_NOTE = (
    r"(?:(?:FOR |STRICTLY |RESTRICTED TO |HANDOUT )*EDITORIAL (?:USE|ONLY)|MANDATORY CREDIT"
    r"|NO (?:RE-?SALES?|SALES?|ARCHIV\w+|USE|COMMERCIAL|THIRD|MARKETING|ADVERTISING|LICENSING"
    r"|SYNDICATION|BOOK|MAGS)|NOT FOR (?:SALE|USE|RESALE|PUBLICATION|SYNDICATION|COMMERCIAL)"
    r"|(?:STRICTLY |UNDER )?EMBARGO(?:ED)?(?= TO| UNTIL| TILL| FOR| \d|:)|ATTENTION EDITORS"
    r"|ATTN:? ED\w+|NOTE TO (?:EDITORS|EDS|USERS?)|ED(?:ITOR)?['’]?S?['’]? NOTE|EDS(?=:)"
    r"|THIS (?:IMAGE|PICTURE|PHOTO) (?:HAS BEEN|WAS|IS) (?:SUPPLIED|PROVIDED|PROCESSED)"
    r"|(?:CORRECTS|CORRECTING|ADDS|ADDING|CLARIFIES|UPDATES|RETRANSMITTING|RETRANSMITTED)(?= [A-Z]{2})"
    r"|TO GO WITH|TO MATCH|(?:HOLD|ADVANCE) FOR|FOR USE (?:AS|WITH)|(?:GRAPHIC|SENSITIVE) (?:CONTENT|MATERIAL)"
    r"|QUALITY REPEAT|BEST QUALITY AVAILABLE|ALTERNATIVE CROP|TPX IMAGES|ORG XMIT|ONE[ -]TIME USE"
    r"|PUBLICATIONx|SEARCH [\"“]|(?:[A-Z]{2,} ){1,2}OUT(?=$|[.;,*)/]| [A-Z]{2,} (?:OUT|[A-Z]+ OUT)| NO | - ))"
)
_NOTE_WORDS = (
    rf"(?: (?:ONLY|USE|SALES?|ARCHIVES?|NAME|DATE|BYLINE|CAPTION|SPELLING|TO|UNTIL|GMT|BST|\d+"
    rf"|[A-Z]+DAY|(?=[A-Z]{{3}}){_MONTH})\b)*"
)
_SEPARATOR = rf"(?:{_DASH}| ?[:;*/]+ ?|(?<=\w\w)\.(?!\d) ?)"
_OPENING = re.compile(
    "|".join(
        (
            rf"{_SLUG}(?:{_DASH}| ?: ?| / |\. )|[(\[](?i:{_SLUG})[)\]]:? ?|(?:TOPSHOTS?|FILE PHOTO) ",
            rf"(?i:file (?:photo|picture|image))(?:{_DASH}|: )(?=.{{0,80}} [a-z]+ [a-z]+)",
            r"\*{2,3}[^*a-z]{1,200}\*{2,3} ?|epa(?:select epa)?\d{8} |\d{6}-[A-Z]-\w{4,5}-\d{3,4} ",
            rf"[(\[](?:{_NOTE}|(?i:editor['’]?s['’]? note|editorial use))[^()\[\]]{{0,300}}[)\]]:? ?",
            r"(?:EDITORS NOTE: )?(?i:graphic content) / ",
            rf"{_NOTE}(?:[^a-z]{{0,200}}?{_SEPARATOR}|{_NOTE_WORDS} (?=[^a-z]{{0,12}}[a-z]))",
            # PARIS, FRANCE - MARCH 05:
            rf"{_CAPITALS}(?:, {_PLACE})?(?:{_DASH}|[,-] ?){_WHEN}(?: ?: ?|{_DASH})",
            rf"{_PLACE}{_DASH}{_WHEN} ?: ",
            # (240305) -- PARIS, March 5, 2024 (Xinhua) --
            rf"(?:\(\d{{6}}\){_DASH})?{_CAPITALS}(?:, {_PLACE})?(?:, {_WHEN})? "
            rf"\((?:Xinhua|AP|AFP|UPI|Reuters|Yonhap)\){_DASH}",
            # NORFOLK, Va. (March 5, 2024)
            rf"{_CAPITALS}(?:, {_PLACE})? \({_DAY}\)(?:{_DASH}|:? )(?![a-z])",
            # PARIS, FRANCE:
            rf"[A-Z]{{3}}[^a-z:,]{{0,25}}(?<!LEFT)(?<!TOP)(?<!ABOVE), (?!LEFT|RIGHT|FROM)"
            rf"[A-Z][^a-z:,]{{1,25}}(?:: |{_DASH})(?=[^a-z]{{0,12}}[a-z])",
            # 05 March 2024, Bavaria, Munich:
            rf"{_DAY}(?:,|{_DASH}) ?{_PLACE}(?:: |{_DASH})|{_DAY}; [^;]{{3,50}}; (?:USA; )?",
            # Soccer Football - League - A v B - Ground, Town - March 5, 2024
            rf"(?:[^-]{{2,70}}(?:-\w[^-]{{0,40}})? - ){{2,6}}{_DAY}(?:\.| -)? (?![a-z])",
        )
    )
)
_NOTE_START = re.compile(
    r"(?P<certain>\*\*\* ?Local Caption|\+\+\+ ?(?:\(c\) )?dpa|\((?:[A-Z ]+ - )?Tags:"
    r"|(?:PRESS ASSOCIATION|PA) Photo\.|(?:Picture|Issue) date:|See PA story|NOTE TO (?:EDITORS|USER)"
    r"|(?:For e|E)ditorial [Uu]se [Oo]nly|Restricted to editorial|No commercial use|DFL [Rr]egulations)"
    rf"|(?<![\w\"“'‘]){_NOTE}"
)


def opening(text: str) -> int:
    """How many of its first characters are furniture."""
    at = 0
    while (match := _OPENING.match(text, at)) and match.end() < len(text):
        at = match.end() + (text[match.end()] == " ")
    return at


def notes(text: str) -> Iterator[tuple[int, bool]]:
    """Where a note may begin, and whether all that follows is sure to be part of it."""
    return ((match.start(), bool(match["certain"])) for match in _NOTE_START.finditer(text))
