"""A place as written, in its parts, and how American newspapers shorten it."""

from dataclasses import dataclass

_STATES = """
AL Alabama Ala.|AK Alaska|AZ Arizona Ariz.|AR Arkansas Ark.|CA California Calif.|CO Colorado Colo.
CT Connecticut Conn.|DE Delaware Del.|FL Florida Fla.|GA Georgia Ga.|HI Hawaii|ID Idaho
IL Illinois Ill.|IN Indiana Ind.|IA Iowa|KS Kansas Kan.|KY Kentucky Ky.|LA Louisiana La.|ME Maine
MD Maryland Md.|MA Massachusetts Mass.|MI Michigan Mich.|MN Minnesota Minn.|MS Mississippi Miss.
MO Missouri Mo.|MT Montana Mont.|NE Nebraska Neb.|NV Nevada Nev.|NH New_Hampshire N.H.
NJ New_Jersey N.J.|NM New_Mexico N.M.|NY New_York N.Y.|NC North_Carolina N.C.|ND North_Dakota N.D.
OH Ohio|OK Oklahoma Okla.|OR Oregon Ore.|PA Pennsylvania Pa.|RI Rhode_Island R.I.
SC South_Carolina S.C.|SD South_Dakota S.D.|TN Tennessee Tenn.|TX Texas|UT Utah|VT Vermont Vt.
VA Virginia Va.|WA Washington Wash.|WV West_Virginia W.Va.|WI Wisconsin Wis.|WY Wyoming Wyo.
DC D.C. D.C.
"""
STATES = tuple(
    tuple(form.replace("_", " ") for form in state.split())
    for state in _STATES.strip().replace("\n", "|").split("|")
)
"""Each one's postal code, its name and, where it has one, AP's abbreviation."""
_STATE_OF = {form.casefold(): forms for forms in STATES for form in forms}
_UNITED_STATES = frozenset(
    {"us", "u.s.", "usa", "u.s.a.", "united states", "united states of america"}
)
_KNOWN_CITIES = (
    "Atlanta|Baltimore|Boston|Chicago|Cincinnati|Cleveland|Dallas|Denver|Detroit|Honolulu|Houston"
    "|Indianapolis|Las Vegas|Los Angeles|Miami|Milwaukee|Minneapolis|New Orleans|New York"
    "|Oklahoma City|Philadelphia|Phoenix|Pittsburgh|St. Louis|Salt Lake City|San Antonio|San Diego"
    "|San Francisco|Seattle"
)
STAND_ALONE = frozenset(_KNOWN_CITIES.split("|"))
"""American cities that AP writes with no state."""


@dataclass(frozen=True)
class Where:
    sublocation: str = ""
    city: str = ""
    state: str = ""
    country: str = ""

    @property
    def ap_region(self) -> str:
        """What follows the city: a state's abbreviation, or a country other than the U.S."""
        forms = _STATE_OF.get(self.state.casefold())
        is_abroad = self.country and self.country.casefold() not in _UNITED_STATES
        if is_abroad or not forms:
            return self.country if is_abroad else self.state
        if self.city in STAND_ALONE or (self.city, forms[0]) == ("Washington", "DC"):
            return ""
        return forms[-1] if self.city else forms[1]


def where(place: str) -> Where:
    """Parts run from small to large, and any may be absent: only an American state is certain."""
    parts = [part.strip() for part in place.split(",") if part.strip()]
    is_american = len(parts) > 1 and parts[-1].casefold() in _UNITED_STATES
    country = parts.pop() if is_american else ""
    # Tbilisi, Georgia is left whole; Perth, WA, Australia ends in no state.
    forms = _STATE_OF.get(parts[-1].casefold()) if len(parts) > 1 else None
    if forms and (is_american or parts[-1] != "Georgia" or parts[-2] in STAND_ALONE):
        return Where(", ".join(parts[:-2]), parts[-2], forms[1], country)
    if is_american or len(parts) < 2:
        return Where(", ".join(parts[:-1]), "".join(parts[-1:]), "", country)
    if len(parts) == 2:
        return Where("", parts[0], "", parts[1])
    return Where(", ".join(parts[:-3]), *parts[-3:])
