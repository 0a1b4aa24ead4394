"""Articles and their photos, drawn by lot. Nothing in an article says who or where is pictured."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from cutline.corpus.newsroom.lexicon import (
    EVENTS,
    KIND_OF,
    NAMES_BY_TRADE,
    PLACES_BY_KIND,
    TRADE_OF,
    WEEKDAYS,
)
from cutline.corpus.newsroom.wording import NAMELESS_CAPTIONS, TOPICS, Topic

FIRST_DATE = datetime.date(2024, 1, 1)
SECOND_PHOTO_CHANCE = 0.15
TRADE_WORD_CHANCE = 0.6


@dataclass(frozen=True, slots=True)
class Scene:
    """All that a picture shows: a kind of place, and its people's trades from left to right."""

    place_kind: str
    trades: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Photo:
    scene: Scene
    caption: str
    position: int


@dataclass(frozen=True, slots=True)
class Story:
    headline: str
    paragraphs: tuple[str, ...]
    date: datetime.date
    photos: tuple[Photo, ...]


@dataclass(frozen=True, slots=True)
class _Facts:
    topic: Topic
    people: list[str]
    places: list[str]
    day: str
    event: str


def invent_story(rng: Random) -> Story:
    topic = rng.choices(TOPICS, [topic.share for topic in TOPICS])[0]
    date = FIRST_DATE + datetime.timedelta(days=rng.randrange(364))
    facts = _Facts(
        topic,
        people=_one_each(NAMES_BY_TRADE, 3, rng),
        places=_one_each(PLACES_BY_KIND, 2, rng),
        day=WEEKDAYS[date.weekday()],
        event=rng.choice(EVENTS),
    )
    paragraphs = _write_paragraphs(facts, rng)
    first_position, second_position = rng.sample(range(len(paragraphs) + 1), 2)
    photos = [_invent_photo(facts, first_position, rng)]
    if rng.random() < SECOND_PHOTO_CHANCE:
        while _same_subject(second := _invent_photo(facts, second_position, rng), photos[0]):
            pass
        photos = sorted([*photos, second], key=lambda photo: photo.position)
    return Story(rng.choice(topic.headlines), paragraphs, date, tuple(photos))


def _one_each(groups: Mapping[str, tuple[str, ...]], count: int, rng: Random) -> list[str]:
    """One name from each of `count` different groups, in random order."""
    return [rng.choice(names) for names in rng.sample(list(groups.values()), count)]


def _write_paragraphs(facts: _Facts, rng: Random) -> tuple[str, ...]:
    a, b, c = (
        f"{TRADE_OF[name]} {name}" if rng.random() < TRADE_WORD_CHANCE else name
        for name in facts.people
    )
    x, y = facts.places
    paragraphs = (
        rng.choice(wordings).format(a=a, b=b, c=c, x=x, y=y, day=facts.day, event=facts.event)
        for wordings in facts.topic.paragraphs
    )
    return tuple(text[0].upper() + text[1:] for text in paragraphs)


def _invent_photo(facts: _Facts, position: int, rng: Random) -> Photo:
    topic = facts.topic
    place = rng.choice(facts.places)
    pictured = _pick_people(facts, rng.choices(range(3), topic.crowd)[0], rng)
    named = pictured
    if not pictured and rng.random() < topic.names_the_unseen:
        named = [rng.choice(facts.people)]
    wordings = topic.captions if named else NAMELESS_CAPTIONS
    # A clear favourite keeps greedy captions from flipping between wordings on noise.
    wording = rng.choices(wordings, [0.4**rank for rank in range(len(wordings))])[0]
    caption = wording.format(who=" and ".join(named), where=place, day=facts.day, event=facts.event)
    scene = Scene(KIND_OF[place], tuple(TRADE_OF[name] for name in pictured))
    return Photo(scene, caption, position)


def _pick_people(facts: _Facts, count: int, rng: Random) -> list[str]:
    """People of different trades, each from the article or, by the topic's odds, not."""
    outsiders = [name for name in TRADE_OF if name not in facts.people]
    pools = [
        outsiders if rng.random() < facts.topic.outsiders else facts.people for _ in range(count)
    ]
    while True:
        people = [rng.choice(pool) for pool in pools]
        if len({TRADE_OF[name] for name in people}) == count:
            return people


def _same_subject(one: Photo, other: Photo) -> bool:
    same_place = one.scene.place_kind == other.scene.place_kind
    return same_place and set(one.scene.trades) == set(other.scene.trades)
