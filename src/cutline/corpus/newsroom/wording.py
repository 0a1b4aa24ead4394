"""What the newsroom writes about, and in which words.

Articles have the slots `a`, `b` and `c` for people, `x` and `y` for places, `day` and `event`.
Captions have `who`, `where`, `day` and `event`; `who` is one name, or two joined by "and".

Captions spell each word one way and hold no apostrophe or hyphen, so they survive an uncased
tokenizer. None describes the picture: all that it adds is who and where.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Topic:
    """A kind of story. An article takes one headline and one wording of each paragraph."""

    share: float
    crowd: tuple[float, float, float]
    """How often its photos show nobody, one person and two people."""
    headlines: tuple[str, ...]
    paragraphs: tuple[tuple[str, ...], ...]
    captions: tuple[str, ...]
    """Those that name someone, commonest first."""
    names_the_unseen: float = 0.75
    """How often the caption of a photo of nobody names someone all the same."""
    outsiders: float = 0.275
    """How often a person pictured is missing from the article: a quarter, over all topics."""


NAMELESS_CAPTIONS = (
    "A view of {where} on {day}.",
    "A quiet {day} in {where}.",
    "A corner of {where} that draws many visitors.",
    "A postcard from {where}.",
)

MOSTLY_ONE = (0.115, 0.87, 0.015)
MOSTLY_TWO = (0.06, 0.19, 0.75)
MOSTLY_NOBODY = (0.56, 0.44, 0.0)

TOPICS = (
    Topic(
        share=0.14,
        crowd=MOSTLY_ONE,
        headlines=("Local heroes honoured", "Years of service rewarded", "Medals for volunteers"),
        paragraphs=(
            (
                "{a} won a medal for public service in {x} on {day}.",
                "Neighbours in {x} thanked {a} on {day} for years of service.",
            ),
            ("{b} accepted the same award in {y}.", "Another medal went to {b} in {y}."),
            ("{c} called the honours long overdue.", "The jury also praised {c}."),
        ),
        captions=(
            "{who} accepted the award in {where} on {day}.",
            "{who} in {where} before the ceremony on {day}.",
            "{who} thanked neighbours for the award.",
        ),
    ),
    Topic(
        share=0.14,
        crowd=MOSTLY_ONE,
        headlines=("Library appeal draws a crowd", "Readers hear good news", "Libraries to reopen"),
        paragraphs=(
            (
                "{a} launched an appeal on {day} to reopen the library in {x}.",
                "The library in {x} reopened on {day} after an appeal by {a}.",
            ),
            ("{b} collected books for a branch in {y}.", "In {y}, {b} raised money for shelves."),
            ("{c} promised to teach evening classes.", "{c} said that every gift had helped."),
        ),
        captions=(
            "{who} raised money for the library in {where}.",
            "{who} collected books in {where} on {day}.",
            "{who} backed the library appeal.",
        ),
    ),
    Topic(
        share=0.13,
        crowd=MOSTLY_ONE,
        headlines=("Old pupils go back to school", "A lesson in careers", "Pupils hear of careers"),
        paragraphs=(
            (
                "{a} returned to {x} on {day} to meet pupils at the old school.",
                "Pupils from {x} listened to {a} on {day}.",
            ),
            ("{b} taught a class in {y}.", "A school trip to {y} was led by {b}."),
            ("{c} urged them all to be curious.", "{c} hopes to join the scheme soon."),
        ),
        captions=(
            "{who} in {where} on {day} for the school visit.",
            "{who} spoke to pupils in {where} on {day}.",
            "{who} on the way to class on {day}.",
        ),
    ),
    Topic(
        share=0.13,
        crowd=MOSTLY_ONE,
        headlines=("Neighbours compete for council", "Candidates on the road", "A close contest"),
        paragraphs=(
            (
                "{a} began a bid for the council in {x} on {day}.",
                "Voters in {x} gathered on {day} to hear {a}.",
            ),
            ("{b} toured {y} and promised more buses.", "In {y}, {b} argued for lower fares."),
            ("{c} is also expected on the ballot.", "{c} asked both rivals for a debate."),
        ),
        captions=(
            "{who} met voters in {where} on {day}.",
            "{who} on the campaign trail in {where}.",
            "{who} promised more buses on {day}.",
        ),
    ),
    Topic(
        share=0.11,
        crowd=MOSTLY_ONE,
        headlines=("Festival season opens", "The big parade returns", "Music and lanterns"),
        paragraphs=(
            (
                "{a} opened the {event} in {x} on {day}.",
                "The {event} came to {x} on {day}, with a parade led by {a}.",
            ),
            ("{b} hosted a concert in {y}.", "In {y}, {b} judged the lanterns."),
            ("{c} called it the best in memory.", "{c} stayed until the music ended."),
        ),
        captions=(
            "{who} celebrated the {event} in {where}.",
            "{who} in {where} for the {event} on {day}.",
            "{who} joined the parade on {day}.",
        ),
    ),
    Topic(
        share=0.15,
        crowd=MOSTLY_TWO,
        headlines=("Partners meet for talks", "Deal reached at last", "Rivals join forces"),
        paragraphs=(
            (
                "{a} met {b} in {x} on {day} for talks on a new railway.",
                "{a} and {b} signed a railway deal in {x} on {day}.",
            ),
            ("The line will link the area with {y}.", "The talks then moved to {y}."),
            ("{c} brought both sides together.", "{c} welcomed the partnership."),
        ),
        captions=(
            "{who} discussed the railway in {where} on {day}.",
            "{who} in {where} after the talks.",
            "{who} backed the deal on {day}.",
        ),
    ),
    Topic(
        share=0.20,
        crowd=MOSTLY_NOBODY,
        headlines=("Where to go for a quiet walk", "Our favourite views", "A guide to slow travel"),
        paragraphs=(
            (
                "{x} is at its loveliest on a {day}, said {a}.",
                "For a peaceful {day} outing, {a} recommends {x}.",
            ),
            ("{b} prefers the views around {y}.", "{b} chose {y} for its scenery."),
            ("{c} brings a camera and a picnic.", "{c} urged visitors to go on foot."),
        ),
        captions=(
            "{who} enjoyed the scenery in {where} on {day}.",
            "{who} on an outing to {where}.",
        ),
        names_the_unseen=0.05,
        outsiders=0.0,
    ),
)
