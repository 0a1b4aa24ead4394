"""Every entity and verb that the newsroom prints, so that looking words up tags it exactly.

Each entity is one word, and one token for an uncased BERT tokenizer. The people are invented.
"""

from collections.abc import Mapping
from types import MappingProxyType

NAMES_BY_TRADE = {
    "chef": ("Moreno", "Tanaka", "Doyle", "Haas"),
    "firefighter": ("Patel", "Larsen", "Vargas", "Quinn"),
    "builder": ("Novak", "Chen", "Dubois", "Rahman"),
    "surgeon": ("Keller", "Silva", "Nguyen", "Brennan"),
    "pilot": ("Romano", "Sato", "Jensen", "Hassan"),
    "painter": ("Walsh", "Kumar", "Ortega", "Becker"),
}
PLACES_BY_KIND = {
    "harbour": ("Newport", "Southport", "Bridgeport", "Yarmouth"),
    "city": ("Ashford", "Kingsley", "Middleton", "Easton"),
    "farm": ("Fairfield", "Mayfield", "Bloomfield", "Hatfield"),
    "forest": ("Greenwood", "Sherwood", "Norwood", "Westwood"),
    "mountain": ("Belmont", "Claremont", "Montrose", "Rockwell"),
}
PLACE_LABELS = {"harbour": "FAC", "city": "GPE", "farm": "GPE", "forest": "LOC", "mountain": "LOC"}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVENTS = ("Jubilee", "Expo", "Carnival", "Biennale")

TRADE_OF = {name: trade for trade, names in NAMES_BY_TRADE.items() for name in names}
KIND_OF = {place: kind for kind, places in PLACES_BY_KIND.items() for place in places}

ENTITY_LABELS: Mapping[str, str] = MappingProxyType(
    dict.fromkeys(TRADE_OF, "PERSON")
    | {place: PLACE_LABELS[kind] for place, kind in KIND_OF.items()}
    | dict.fromkeys(WEEKDAYS, "DATE")
    | dict.fromkeys(EVENTS, "EVENT")
)

VERBS: frozenset[str] = frozenset(
    """
    accepted argued asked backed began brings brought called came celebrated chose collected
    compete discussed draws ended enjoyed expected gathered go hear helped honoured hopes hosted
    join joined judged launched led link listened meet met moved opened opens praised prefers
    promised raised reached recommends reopen reopened returned returns rewarded said signed spoke
    stayed taught teach thanked toured urged welcomed went won
    """.split()  # noqa: SIM905
)
