"""The 4-bit graph against transformers' own Llama."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

import cutline
from cutline.conditions.sample import ConditionedSample
from cutline.core import hub
from cutline.models import quantised
from cutline.models.quantised import QuantisedLlama


def save_llama(folder, **changes):
    """Its weights already lie on the 4-bit grid, so that only the graph could differ."""
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(["ferry at the pier"], 270, special_tokens=["<|end|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token="<|end|>"
    )
    tokenizer.chat_template = "{{ messages[0].content }}<|end|>"
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes | changes))
    for weight in (one.data for one in model.parameters() if one.ndim == 2):
        weight.copy_(torch.randint(-7, 8, weight.shape) / 32)
        blocks = weight.view(len(weight), -1, quantised.BLOCK)
        blocks.scatter_(2, torch.randint(quantised.BLOCK, (*blocks.shape[:2], 1)), -8 / 32)
    model.to(torch.bfloat16).save_pretrained(folder)
    return str(folder)


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def plain_logits(name, tokens):
    model = transformers.AutoModelForCausalLM.from_pretrained(hub.fetch(name), dtype=torch.float32)
    return model(torch.tensor([tokens])).logits[0].detach().numpy()


@pytest.mark.parametrize("is_tied", [True, False])
def test_logits_are_the_plain_models_whatever_was_read_before(tmp_path, monkeypatch, is_tied):
    name = save_llama(tmp_path, tie_word_embeddings=is_tied, rope_theta=500.0)
    monkeypatch.setattr(quantised, "CHUNK", 8)
    tokens = np.random.default_rng(0).integers(1, 256, 30).tolist()
    model, expected = QuantisedLlama(name, "{article}", 8), plain_logits(name, tokens)
    for length in (20, 21, 30, 12, 1, 25):
        assert cosine(model.logits(tokens[:length]), expected[length - 1]) > 0.99
        model.logits([*tokens[: length // 2], 7, 7, 7])
    assert cosine(model.logits(tokens[::-1]), expected[-1]) < 0.9


def test_even_a_random_model_keeps_to_a_pattern(tmp_path):
    pattern = r" (?:A |The )?[Ff]erry", "(?: is)? at", r" (?:a |the )?quai, né 1\."
    asked = replace(ConditionedSample.of("", None), _question="Go <|end|>", _pattern=pattern)
    [reply] = QuantisedLlama(save_llama(tmp_path), "{article}", 60).generate([asked])
    assert re.fullmatch("".join(pattern), f" {reply}")


def test_it_drafts_from_notes_and_says_so(tmp_path, tiny):
    photo = tiny.corpus.image(tiny.corpus.entries()[0].id)
    notes = "ferry at pier. can crop tighter"
    draft = cutline.caption(photo, ["It is back."], model=save_llama(tmp_path), notes=notes)
    assert re.fullmatch(r"(?i)(?:\w+ )?ferry.* at .*pier\.", draft.caption)
    assert draft.author.startswith(f"Written by {tmp_path.name}")
    assert draft.held_back == (cutline.HeldBack("can crop tighter", "message"),)


def test_another_kind_of_llama_is_refused(tmp_path):
    with pytest.raises(cutline.InputError, match="Serve it, and give its URL"):
        cutline.load_model(save_llama(tmp_path, attention_bias=True))


@pytest.mark.slow
def test_a_real_model_is_close_to_its_own_weights():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokens = hub.load_tokenizer(name)("Volunteers fill sandbags on the river bank.").input_ids
    model, expected = QuantisedLlama(name, "{article}", 8), plain_logits(name, tokens)
    found = [model.logits(tokens[: n + 1]) for n in range(len(tokens))]
    assert np.mean([np.corrcoef(*pair)[0, 1] for pair in zip(found, expected, strict=True)]) > 0.9
