"""Tiny vision-language models with random weights, their real processors and a byte tokenizer."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIALS = ["<pad>", "<bos>", "<end>", "<turn>", "<open>", "<shut>", "<image>", "<video>"]
PAD, BOS, END, TURN, OPEN, SHUT, IMAGE, VIDEO = range(len(SPECIALS))
LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
TEXT = LAYERS | {"num_hidden_layers": 2, "num_key_value_heads": 1, "head_dim": 16}
TEXT |= {"vocab_size": len(SPECIALS) + 256, "initializer_range": 0.3}
VISION = LAYERS | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}


def template(image, before_reply="", after_prompt=""):
    return (
        "<bos>{% for message in messages %}<turn>{{ message.role + '\n' }}"
        f"{{% if message.role == 'assistant' %}}{before_reply}{{% endif %}}"
        "{% for part in message.content %}"
        f"{{{{ '{image}' if part.type == 'image' else part.text }}}}"
        "{% endfor %}<end>{% endfor %}"
        f"{{% if add_generation_prompt %}}<turn>{{{{ 'assistant\n' }}}}{after_prompt}{{% endif %}}"
    )


def _tokenizer(**names):
    symbols = [*SPECIALS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    plain = Tokenizer(models.BPE({symbol: id for id, symbol in enumerate(symbols)}, []))
    plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.decoder = decoders.ByteLevel()
    plain.add_special_tokens(SPECIALS)
    roles = {"pad_token": "<pad>", "bos_token": "<bos>", "eos_token": "<end>"}
    names |= {"image_token": "<image>"}
    return tf.PreTrainedTokenizerFast(tokenizer_object=plain, extra_special_tokens=names, **roles)


def _qwen(family, videos, patch, **vision):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    vision |= {"depth": 1, "num_heads": 2, "hidden_size": 32, "intermediate_size": 32}
    config = getattr(tf, f"{family}Config")(
        text_config=TEXT | {"rope_parameters": rope, "bos_token_id": BOS, "eos_token_id": END},
        vision_config=vision | {"out_hidden_size": 32, "patch_size": patch},
        image_token_id=IMAGE,
        video_token_id=VIDEO,
        vision_start_token_id=OPEN,
        vision_end_token_id=SHUT,
    )
    return config, getattr(tf, f"{family}Processor")(
        image_processor=tf.Qwen2VLImageProcessor(patch_size=patch),
        tokenizer=_tokenizer(
            video_token="<video>", vision_start_token="<open>", vision_end_token="<shut>"
        ),
        video_processor=videos(),
        chat_template=template("<open><image><shut>"),
    )


def qwen3_vl():
    return _qwen("Qwen3VL", tf.Qwen3VLVideoProcessor, 16, deepstack_visual_indexes=[0])


def qwen2_5_vl():
    return _qwen("Qwen2_5_VL", tf.Qwen2VLVideoProcessor, 14, fullatt_block_indexes=[0])


def gemma3():
    layers = {"sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]}
    config = tf.Gemma3Config(
        text_config=TEXT | layers | {"tie_word_embeddings": False},
        vision_config=VISION | {"vision_use_head": False},
        mm_tokens_per_image=4,
        boi_token_index=OPEN,
        eoi_token_index=SHUT,
        image_token_index=IMAGE,
        tie_word_embeddings=False,
    )
    return config, tf.Gemma3Processor(
        tf.Gemma3ImageProcessor(size=SQUARE),
        _tokenizer(boi_token="<open>", eoi_token="<shut>"),
        chat_template=template("<open>"),
        image_seq_length=4,
    )


def llava():
    config = tf.LlavaConfig(
        text_config=tf.LlamaConfig(**TEXT),
        vision_config=tf.CLIPVisionConfig(**VISION),
        image_token_index=IMAGE,
        vision_feature_layer=-1,
    )
    return config, tf.LlavaProcessor(
        tf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE),
        _tokenizer(),
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template("<image>"),
    )


def save(family, folder, seed=0):
    config, processor = family()
    torch.manual_seed(seed)
    network = tf.AutoModelForImageTextToText.from_config(config)
    for weight in network.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.3)  # Gemma's projection of the photo starts at 0
    ends = [END, *range(40, 64)]  # so that replies end at different lengths
    network.generation_config = tf.GenerationConfig(eos_token_id=ends, pad_token_id=PAD)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
