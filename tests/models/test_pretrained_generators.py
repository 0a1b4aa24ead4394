import json
import shutil

import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

import cutline
from cutline.conditions.sample import ConditionedSample
from cutline.models.description import read_description
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.lookup import Options, make_ready
from cutline.models.migrations import decoding_marks
from cutline.models.model import CutOff
from cutline.models.settings import DecodingSettings, PretrainedSettings
from cutline.models.vision_language import VisionLanguageModel

of = ConditionedSample.of
RED, BLUE = (Image.new("RGB", (40, 30), colour) for colour in ("red", "blue"))


@pytest.fixture
def vlm(tiny_vlm):
    settings = PretrainedSettings(name=tiny_vlm, prompt="Caption {this}: {article}")
    return VisionLanguageModel(
        settings, DecodingSettings(max_tokens=3), EncoderPool(Runtime.choose("cpu", "fp32"))
    )


def test_log_probs_equal_the_librarys_loss_on_the_whole_chat(vlm, tiny_vlm):
    caption = "Zoë Quill waves."
    [tokens] = vlm.score([of("A story.", RED, caption)])
    assert caption[slice(*tokens[-3][:2])].strip() == "waves"
    processor = transformers.AutoProcessor.from_pretrained(tiny_vlm, do_image_splitting=False)
    asked = [{"type": "image", "image": RED}, {"type": "text", "text": "Caption {this}: A story."}]
    chat = [
        {"role": "user", "content": asked},
        {"role": "assistant", "content": [{"type": "text", "text": caption}]},
    ]
    inputs = processor.apply_chat_template(
        chat, tokenize=True, return_dict=True, return_tensors="pt"
    )
    labels = torch.full_like(inputs["input_ids"], -100)
    reply = slice(-len(tokens) - 1, -1)  # the template ends in a line break
    labels[0, reply] = inputs["input_ids"][0, reply]
    plain = transformers.AutoModelForImageTextToText.from_pretrained(tiny_vlm, dtype="float32")
    expected = -plain(**inputs, labels=labels).loss.item() * len(tokens)
    assert sum(value for *_, value in tokens) == pytest.approx(expected, abs=1e-4)


def test_each_image_is_encoded_once(vlm):
    encoded = []
    vlm.network.model.vision_model.register_forward_hook(lambda *_: encoded.append(1))
    captions = vlm.generate(list(map(of, "abcd", [RED, BLUE, RED.copy(), None])))
    red, blue, again = vlm.score([of("a", image, "It") for image in (RED, BLUE, RED)])
    assert len(encoded) == 2
    assert red == again != blue
    assert all(isinstance(caption, CutOff) for caption in captions)


def test_a_batch_of_captions_equals_the_librarys_one_at_a_time(vlm):
    samples = [of("A story.", RED), of("Quite another story.", BLUE), of("No", RED)]
    plain = [vlm._caption(vlm._generated(sample)) for sample in samples]
    assert vlm.generate(samples) == plain


def test_special_tokens_in_an_article_stay_text(vlm):
    special = set(vlm.chat.tokenizer.added_tokens_decoder)
    plain, marked = (
        [
            id
            for id in vlm._inputs(ConditionedSample.of(text, RED))["input_ids"][0].tolist()
            if id in special
        ]
        for text in ("a", "a <image> <end_of_utterance> <row_1_col_1> {article}")
    )
    assert plain == marked


@pytest.fixture(scope="module")
def bart(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bart")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny.text_encoder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    halves = {f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()}
    config = transformers.BartConfig(vocab_size=len(tokenizer), d_model=16, init_std=0.2, **halves)
    transformers.BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "vision", "saved"),
    [
        ("encoder_decoder", "none", ".decoder."),
        ("encoder_decoder", "resnet", ""),
        ("vision_language", "resnet", "lora_"),
    ],
)
def test_a_generator_learns_and_stores_only_what_it_learnt(
    tiny, bart, tiny_vlm, tmp_path, kind, vision, saved
):
    name = bart if kind == "encoder_decoder" else tiny_vlm
    preset = tiny.preset_file(
        models={"Mine": {"pretrained": {"name": name, "kind": kind}}},
        training={"epochs": 4, "batch_size": 4, "learning_rate": 0.01},
    )
    options = {"model": "mine", "preset": preset, "vision": vision, "limit": 4}
    folder = cutline.train(tiny.corpus.path, tmp_path / "model", **options)
    stored = load_file(folder / "model.safetensors")
    assert all(saved in key and ".encoder." not in key for key in stored)

    ready = make_ready(str(folder), Options()).model
    first, last = read_description(folder).training["losses"]
    assert last["train_loss"] < first["train_loss"]
    samples = [ConditionedSample.of("Doyle spoke.", photo, "Doyle.") for photo in (RED, BLUE)]
    red, blue = ready.score(samples)
    assert (red == blue) == (vision == "none")
    assert make_ready(str(folder), Options()).model.score(samples) == [red, blue]
    assert len(ready.generate(samples)) == 2


def test_an_encoder_decoder_ignores_the_settings_that_it_ships(tiny, bart, tmp_path):
    shipped = shutil.copytree(bart, tmp_path / "bart") / "generation_config.json"

    preset = tiny.preset_file(models={"Mine": {"pretrained": {"name": str(shipped.parent)}}})
    options = {"model": "mine", "preset": preset, "vision": "none", "limit": 4}
    folder = cutline.train(tiny.corpus.path, tmp_path / "model", **options)
    model, samples = make_ready(str(folder), Options()).model, [of("Doyle spoke.", None)]
    expected = model.generate(samples)
    only_one = {"suppress_tokens": [id for id in range(700) if id not in (2, 400)]}
    shipped.write_text(json.dumps(json.loads(shipped.read_text()) | only_one))
    assert make_ready(str(folder), Options()).model.generate(samples) == expected
    pretrained = read_description(tmp_path / "model").blueprint.captioner.pretrained
    assert decoding_marks(pretrained, DecodingSettings()) == ["suppress_tokens"]
