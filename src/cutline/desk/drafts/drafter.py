"""Drafts of photos: sources give the facts, and a model gives the grammar."""

from dataclasses import dataclass, replace

from PIL import Image

from cutline.conditions.sample import ConditionedSample
from cutline.desk.checks.checker import problems_in
from cutline.desk.drafts import rewriting
from cutline.desk.drafts.composing import compose, contexts, credited, remarks, unnamed
from cutline.desk.drafts.draft import RULES, Draft
from cutline.desk.notes.brief import Brief, brief_of
from cutline.desk.style import Style, style_named
from cutline.formats.generations import CUT_OFF, EMPTY
from cutline.formats.records import Sample
from cutline.models.captioning import Asker
from cutline.models.extractive import Extractive
from cutline.models.journal import Journal, Reply
from cutline.models.ready_fit import Pairs, ReadyFit

OWN_WORDS = "The photographer’s own words, with names completed by rule."
NO_WORDS = "No source says what this photo shows."


@dataclass(frozen=True)
class Replies:
    """A model's part in one draft. None where it was not asked."""

    sentence: Reply | None = None
    """From the notes."""
    description: Reply | None = None
    caption: Reply | None = None
    """A captioner's own, from the story, for a photo with no notes."""

    @property
    def main(self) -> Reply | None:
        return self.sentence or self.caption or self.description


class Drafter:
    def __init__(
        self, ready: ReadyFit, style: Style | None, journal: Journal | None = None
    ) -> None:
        """With no style it is `plain`, and the drafts are not checked against one."""
        self.ready, self.asker = ready, Asker(ready, journal or Journal())
        self._checked, self._style = style, style or style_named("plain")

    def replies(self, pairs: Pairs) -> list[Replies]:
        """No model is shown the notes, but only the words that were kept of them."""
        asked: dict[tuple[int, str], ConditionedSample] = {}
        kind, unnoted = self.ready.drafts, []
        for row, (sample, image) in enumerate(pairs):
            brief = brief_of(sample)
            if kind != "own" and brief.needs_rewriting:
                asked[row, "sentence"] = replace(
                    _question(rewriting.question(brief.words)),
                    _pattern=rewriting.pattern(brief.words),
                )
            if kind == "looks" and image:
                asked[row, "description"] = _question(rewriting.ALT_TEXT, image)
            if kind == "own" and brief.is_empty:
                unnoted.append((row, (replace(sample, notes=None, people=None), image)))
        if unnoted:
            inputs = self.ready.inputs([pair for _, pair in unnoted])
            asked |= {(row, "caption"): one for (row, _), one in zip(unnoted, inputs, strict=True)}
        found = [Replies() for _ in pairs]
        for part in ("sentence", "description", "caption"):  # a batch is of one kind
            rows = [row for row, its_part in asked if its_part == part]
            answers = self.asker.replies([asked[row, part] for row in rows]) if rows else []
            for row, reply in zip(rows, answers, strict=True):
                found[row] = replace(found[row], **{part: reply})
        return found

    def outcome(self, sample: Sample, replies: Replies) -> tuple[Draft, str | None]:
        """A draft, and what went wrong with the model's part in it. Facts alone still make one."""
        brief, name = brief_of(sample), self.ready.name
        sentence, description = finished(replies.sentence), finished(replies.description)
        composed = compose(sample, self._style, sentence, description)
        problem = replies.main and replies.main.problem
        own = replies.caption.text if replies.caption and problem in (None, CUT_OFF) else ""
        if own:
            caption = credited(sample, self._style, own)
            composed, author = (
                replace(composed, caption=caption, candidates=()),
                f"Written by {name}.",
            )
        elif composed.is_rewritten:
            author = f"Written by {name} from the notes, with names completed by rule."
        else:
            author, name = OWN_WORDS if brief.words or brief.lineups else NO_WORDS, RULES
            if sentence:
                author += f" {self.ready.name}’s sentence was not used: {_why(sentence, brief)}."
        if problem == EMPTY and isinstance(self.ready.model, Extractive):
            problem = None  # it had nothing to read
        problems = problems_in(composed.caption, sample, self._checked)
        draft = Draft(
            caption=composed.caption,
            model=name,
            author=author,
            is_cut_off=problem == CUT_OFF,
            alt_text=unnamed(composed.alt_text),
            problems=(*problems, *remarks(sample, composed.alt_text)),
            people=composed.people,
            candidates=composed.candidates,
            held_back=composed.held_back,
            context=contexts(sample),
        )
        return draft, problem or None


def finished(reply: Reply | None) -> str:
    return reply.text if reply and not reply.problem else ""


def _why(sentence: str, brief: Brief) -> str | None:
    return rewriting.fault(sentence.strip().splitlines()[-1], brief)


def _question(text: str, image: Image.Image | None = None) -> ConditionedSample:
    return replace(ConditionedSample.of("", image), _question=text)
