"""What photographers type for short, in full."""

import re

from cutline.editorial.titles import is_title

_PAIRS = """w/=with w=with w/o=without b/w=between &=and +=and @=at v=against vs=against re=about
thru=through nr=near mtg=meeting govt=government dept=department bldg=building univ=university
conf=conference presser=news_conference ctr=center hq=headquarters ppl=people mgr=manager
asst=assistant dir=director cttee=committee natl=national intl=international yr=year yrs=years
qtr=quarter stn=station bd=board exec=executive elem=elementary hosp=hospital ff=firefighter
ffs=firefighters deft=defendant qb=quarterback prez=president ex=former
womens=women's mens=men's"""
_IN_FULL = {
    short: full.replace("_", " ") for short, full in (pair.split("=") for pair in _PAIRS.split())
}
_AFTER_A_NAME = {"st": "Street", "rd": "Road", "ave": "Avenue", "ct": "Court", "sq": "Square"}
_WHEN_ALONE = {"prof": "professor", "atty": "attorney", "rep": "representative"}
_SLUG = re.compile(
    r"(?i)(?:^|(?<=[;,.?]) | - )(?:pool|file|no id|ids? t[kc]|(?:wx|weather) feature|feature"
    r"|standalone|(?:group|wide|head) ?shot|mug|cq|(?:pls|please) (?:check|confirm)"
    r"|name (?:unknown|withheld)|(?:declined|refused) to (?:give (?:a |his |her )?name|be named))"
    r"(?=$|[;,.]| - )|\((?:cq|sic)\)"
)


def in_full(notes: str) -> str:
    """Notes in capitals come back in small letters, for the story to give names their own."""
    letters = re.findall(r"[^\W\d_]", notes)
    is_shouted = len(letters) > 8 and sum(map(str.isupper, letters)) > 0.9 * len(letters)
    notes = _SLUG.sub("", notes.lower() if is_shouted else notes)
    notes = re.sub(r"(?i)\bw/(?=[^\so])", "w/ ", re.sub(r"(?i)^gv (?:of )?", "view of ", notes))
    words = notes.lstrip(" -;,.").split()
    return " ".join(map(_word, ["", *words], words, [*words[1:], ""]))


def _word(previous: str, word: str, following: str) -> str:
    bare = word.rstrip(",;:)")
    short, mark = bare.lower().rstrip("."), word[len(bare) :]
    is_last = bool(mark) or following in ("", "-")
    if len(short) == 1 and bare != short:  # an initial
        return word
    if short in _AFTER_A_NAME and previous[-1:].isalpha() and (is_last or short != "st"):
        return _AFTER_A_NAME[short] + mark
    full = _IN_FULL.get(short) or (_WHEN_ALONE.get(short) if is_last else None)
    if full:
        return (full.capitalize() if bare.istitle() else full) + mark
    if (
        short in ("da", "mp", "pm", "ceo", "pc", "vp")
        and not is_last
        and not previous[-1:].isalnum()
    ):
        return word.upper()
    is_short_title = not is_last and not is_title(short) and is_title(short.title())
    if is_short_title and (short != "rep" or previous != "union") and previous.lower() != "open":
        return word.title()
    return word.title() if short in ("mr", "mrs", "ms") else word
