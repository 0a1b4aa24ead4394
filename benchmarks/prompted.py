"""A prompted model's captions, against a plain batched transformers loop.

OMP_NUM_THREADS=1 python benchmarks/prompted.py CORPUS [--limit 32] [--model ID]
"""

import argparse
import time

import transformers

from cutline.conditions.reader import open_subset
from cutline.models.lookup import SMALL_MODEL, Options, make_ready
from cutline.models.model import Samples
from cutline.models.prompts import PROMPT, asked
from cutline.models.settings import DecodingSettings
from cutline.models.vision_language import LONGEST_SIDE


def plain(network, processor, samples: Samples) -> list[str]:
    chats = []
    for sample in samples:
        image, text = sample.image.copy(), asked(PROMPT, sample)
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        content = [{"type": "image", "image": image}, {"type": "text", "text": text}]
        chats.append([{"role": "user", "content": content}])
    inputs = processor(
        text=processor.apply_chat_template(chats, add_generation_prompt=True),
        images=[[chat[0]["content"][0]["image"]] for chat in chats],
        padding=True,
        return_tensors="pt",
    ).to(network.device, network.dtype)
    limit = DecodingSettings().max_tokens
    ids = network.generate(**inputs, do_sample=False, max_new_tokens=limit)
    replies = ids[:, inputs["input_ids"].shape[1] :]
    return [text.strip() for text in processor.batch_decode(replies, skip_special_tokens=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--limit", type=int, default=32)
    parser.add_argument("--model", default=SMALL_MODEL)
    given = parser.parse_args()
    fit = make_ready(given.model, Options())
    runtime = fit.model.pool.runtime
    network = transformers.AutoModelForImageTextToText.from_pretrained(
        given.model, dtype=runtime.compute_dtype
    ).to(runtime.device)
    processor = transformers.AutoProcessor.from_pretrained(given.model, do_image_splitting=False)
    processor.tokenizer.padding_side = "left"
    view = fit.view(fit.reader(open_subset(given.corpus, None, given.limit, ["test"])))
    batches = list(view.batches(fit.batch_size))
    clock = time.process_time if runtime.device.type == "cpu" else time.perf_counter
    seconds, captions = [], []
    for write in (lambda batch: plain(network, processor, batch), fit.model.generate):
        started = clock()
        captions.append([caption for batch in batches for caption in write(batch)])
        seconds.append(clock() - started)
    same = sum(a == b for a, b in zip(*captions, strict=True))
    print(
        f"{runtime}: plain {seconds[0]:.1f} s, cutline {seconds[1]:.1f} s, "
        f"{seconds[0] / seconds[1]:.2f} times as fast; {same} of {len(view)} captions the same"
    )


if __name__ == "__main__":
    main()
