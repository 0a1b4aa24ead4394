"""Each family of prompted model against the library's own `generate` and loss."""

import io
import json
from pathlib import Path

import pytest
import tiny_vlms
import torch
import transformers
from PIL import Image

import cutline
from cutline.conditions.sample import ConditionedSample
from cutline.core import hub
from cutline.core.files import digest
from cutline.models import vision_language
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.lookup import Options, make_ready
from cutline.models.settings import DecodingSettings, PretrainedSettings

of = ConditionedSample.of
RED, BLUE = Image.new("RGB", (130, 70), "red"), Image.new("RGB", (64, 190), "blue")
SAMPLES = [
    of("A story.", RED, "Zoë waves."),
    of("A much longer story than that.", BLUE, "It rains"),
    of("No photo", None, "A."),
    of("The first photo again.", RED, "Doyle, left."),
    of("?", BLUE, "B"),
    of("And so on", RED, "C"),
]
LIMIT = 12
FAMILIES = [tiny_vlms.qwen3_vl, tiny_vlms.qwen2_5_vl, tiny_vlms.gemma3, tiny_vlms.llava]
EMPTY_THOUGHT = "<think>\n\n</think>\n\n"


def load(folder):
    settings = PretrainedSettings(name=folder, prompt="{article}")
    pool = EncoderPool(Runtime.choose("cpu", "fp32"))
    return vision_language.VisionLanguageModel(settings, DecodingSettings(max_tokens=LIMIT), pool)


def plain_reply(network, processor, sample):
    """The caption, and the true one's log-probability."""
    photo = [{"type": "image", "image": sample.image}] * bool(sample.image)
    asked = {"role": "user", "content": [*photo, {"type": "text", "text": sample.text}]}
    replied = {"role": "assistant", "content": [{"type": "text", "text": sample.caption}]}
    options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
    prompt = processor.apply_chat_template([asked], add_generation_prompt=True, **options)
    whole = processor.apply_chat_template([asked, replied], **options)
    labels, start = whole["input_ids"].clone(), prompt["input_ids"].shape[1]
    labels[:, :start] = -100
    total = -network(**whole, labels=labels).loss.item() * (labels.shape[1] - start)
    ids = network.generate(**prompt, max_new_tokens=LIMIT)[0, start:]
    return processor.decode(ids, skip_special_tokens=True).strip(), total


def totals(scored):
    return [sum(value for *_, value in tokens) for tokens in scored]


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    """Its folder, and what the library makes of each sample on its own."""
    folder = tiny_vlms.save(request.param, tmp_path_factory.mktemp("vlm"))
    network = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    with torch.no_grad():
        captions, sums = zip(*(plain_reply(network, processor, s) for s in SAMPLES), strict=True)
    assert len(set(map(len, captions))) > 2
    return folder, list(captions), pytest.approx(list(sums), abs=1e-3)


@pytest.fixture
def llava(tmp_path):
    return tiny_vlms.save(tiny_vlms.llava, tmp_path / "llava")


@pytest.mark.slow_unless(route="together")
@pytest.mark.parametrize("route", ["together", "short of memory", "unknown architecture"])
def test_a_batch_equals_the_library_on_each_sample(family, route, monkeypatch):
    folder, captions, sums = family
    if route == "short of memory":
        monkeypatch.setattr(vision_language, "SHARE_OF_MEMORY", 0)
    elif route == "unknown architecture":
        monkeypatch.setattr(vision_language, "BATCHED", ())
    model, encoded = load(folder), []
    inner = model.network.base_model
    tower = getattr(inner, "visual", None) or inner.vision_tower
    tower.register_forward_hook(lambda *_: encoded.append(1))
    written, scored = model.reply(SAMPLES, scores=True)
    assert (written, totals(scored)) == (captions, sums)
    assert [model.generate([sample])[0] for sample in SAMPLES] == captions
    assert totals(model.score(SAMPLES)) == sums
    assert len(encoded) == 2


@pytest.mark.slow
def test_training_reads_what_scoring_does_and_leaves_nothing_stale(family):
    folder, _, sums = family
    model = load(folder)
    model.add_adapters()
    assert totals(model.score(SAMPLES)) == sums
    model.loss(SAMPLES)[0].backward()
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    after = sum(totals(model.score(SAMPLES)))
    assert after == pytest.approx(-model.loss(SAMPLES)[0].item() * 0.693147, rel=1e-4)


def test_a_photo_is_read_once_and_finished_rows_leave_the_batch(llava):
    model, shapes = load(llava), []
    model.network.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: shapes.append(ids[0].shape)
    )
    model.generate([SAMPLES[0], *SAMPLES])
    assert shapes[1][1] < shapes[0][1] - 16
    rows = [shape[0] for shape in shapes[7:]]
    assert rows == sorted(rows, reverse=True)
    assert rows[0] > rows[-1]


def keeps_its_key(folder):
    """The key that the first release gave its replies."""
    fit = make_ready(folder, Options(prompt="{article}", device="cpu"))
    rest = DecodingSettings().model_dump(), fit.model.pool.runtime.uses_bf16
    return fit.key == digest([hub.revision(folder), "{article}", *rest])


@pytest.mark.parametrize(
    ("shipped", "was_harmless"),
    [
        ({"repetition_penalty": 9.0, "suppress_tokens": [*range(64, 200)]}, False),
        ({"min_new_tokens": LIMIT}, False),
        ({"do_sample": True, "temperature": 0.7, "repetition_penalty": 1.0}, True),
    ],
)
def test_greedy_is_greedy_whatever_the_model_ships(llava, monkeypatch, shipped, was_harmless):
    expected, file = load(llava).generate(SAMPLES), Path(llava, "generation_config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | shipped))
    monkeypatch.setattr(vision_language, "BATCHED", ())
    assert load(llava).generate(SAMPLES) == expected
    assert keeps_its_key(llava) == was_harmless


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before_reply", "after_prompt"),
    [
        (
            EMPTY_THOUGHT,
            "<think>\n{% if enable_thinking is false %}{{ '\n</think>\n\n' }}{% endif %}",
        ),
        (EMPTY_THOUGHT, "<think>\n"),
        ("", "<think>\n"),
        (EMPTY_THOUGHT, ""),
    ],
    ids=["a switch", "always thinks", "thinks only when asked", "inserts an empty thought"],
)
def test_a_thinking_model_writes_and_scores_after_an_empty_thought(
    llava, before_reply, after_prompt
):
    file = Path(llava, "chat_template.jinja")
    file.write_text(tiny_vlms.template("<image>", EMPTY_THOUGHT, EMPTY_THOUGHT))
    expected = load(llava).reply(SAMPLES[:2], scores=True)
    file.write_text(tiny_vlms.template("<image>", before_reply, after_prompt))
    model = load(llava)
    assert model.reply(SAMPLES[:2], scores=True) == expected
    prompt = model.chat.tokenizer.decode(model.chat.inputs("?", None)["input_ids"][0])
    assert prompt.endswith(f"assistant\n{EMPTY_THOUGHT}")
    assert not keeps_its_key(llava)


def test_a_templates_switch_is_turned_off(llava):
    switch = "{{ '/nothink' if enable_thinking is false }}"
    Path(llava, "chat_template.jinja").write_text(switch + tiny_vlms.template("<image>"))
    chat = load(llava).chat
    assert "/nothink" in chat.tokenizer.decode(chat.inputs("?", None)["input_ids"][0])


def test_thoughts_are_no_caption_even_between_special_tokens(llava):
    tokenizer = transformers.AutoTokenizer.from_pretrained(llava)
    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    tokenizer.save_pretrained(llava)
    chat = load(llava).chat
    replies = ["<think>Hm.</think> Doyle.<end>", "[THINK]Hm.[/THINK]Doyle.<end>", "<think>Hm"]
    assert [chat.caption(tokenizer.encode(one)) for one in replies] == ["Doyle.", "Doyle.", ""]


def test_caption_loads_a_model_again_only_when_it_or_an_option_changes(
    llava, tmp_path, monkeypatch
):
    loads, real = [], vision_language.load_pretrained
    monkeypatch.setattr(vision_language, "load_pretrained", lambda *a: loads.append(1) or real(*a))
    RED.save(tmp_path / "red.png")

    def caption(**options):
        story = io.StringIO("Doyle spoke.")
        options["prompt"] = "Caption: {article}"  # so that the draft is the model's own words
        return cutline.caption(tmp_path / "red.png", story, model=llava, **options).caption

    first = caption()
    assert (caption(), len(loads)) == (first, 1)
    tiny_vlms.save(tiny_vlms.llava, llava, seed=1)
    assert (caption() != first, len(loads)) == (True, 2)
    assert (len(caption(max_tokens=1)), len(loads)) == (1, 3)
