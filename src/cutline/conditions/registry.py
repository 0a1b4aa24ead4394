"""The conditions, by their names in `results.csv`, and the settings that they share."""

from dataclasses import dataclass
from typing import Literal

from PIL import ImageColor
from pydantic import Field, field_validator

from cutline.support.errors import InputError
from cutline.support.settings import Settings

TextChange = Literal["original", "mask_entities", "mask_others", "entities_only"]
Cover = Literal["cover", "random_cover", "silhouette", "people_only"]


class ProbeSettings(Settings):
    colour: str = "white"
    """Of a blank photo, and of every cover."""
    masked_labels: tuple[str, ...] | None = Field(None, min_length=1)
    """The entity labels that EM masks. None means all."""

    @field_validator("colour")
    @classmethod
    def _is_a_colour(cls, colour: str) -> str:
        ImageColor.getrgb(colour)
        return colour


@dataclass(frozen=True)
class Condition:
    text: TextChange = "original"
    photo: Literal["own", "other_article", "same_article", "blank"] = "own"
    cover: Cover | None = None
    random_encoder: bool = False
    retrains: bool = True
    """Whether a model is trained under it too, or only tested."""

    @property
    def needs_vision(self) -> bool:
        return self.photo != "own" or self.cover is not None or self.random_encoder

    @property
    def needs_tagger(self) -> bool:
        return self.text != "original"


CONDITIONS = {
    "original": Condition(),
    "incongruent": Condition(photo="other_article", retrains=False),
    "blind": Condition(photo="other_article"),
    "blank": Condition(photo="blank"),
    "rd_resnet": Condition(random_encoder=True),
    "em": Condition(text="mask_entities"),
    "nem": Condition(text="mask_others"),
    "eo": Condition(text="entities_only"),
    "cover": Condition(cover="cover"),
    "random_cover": Condition(cover="random_cover"),
    "silhouette": Condition(cover="silhouette"),
    "people_only": Condition(cover="people_only"),
    "same_article_swap": Condition(photo="same_article", retrains=False),
}


def condition_named(name: str) -> Condition:
    if name not in CONDITIONS:
        raise InputError(f"Unknown condition {name!r}. Choose from: {', '.join(CONDITIONS)}.")
    return CONDITIONS[name]
