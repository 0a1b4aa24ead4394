import csv
import io
import json
import shutil

import pytest
from PIL import Image

import cutline

STORY = "Mayor Mara Quill opened the new library in Dunmore on Friday with a short speech."


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "photo.JPG", "JPEG")
    return tmp_path / "photo.JPG"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"\ufeff{STORY}\r\n\r\nIt rained."),
        ("a.md", f"# Opening\n\n{STORY.replace('Quill', '**Quill**')}\n\nIt rained."),
        (
            "a.html",
            f"<title>Opening</title><body><article><p>{STORY}</p><p>It rained.</p></article>",
        ),
    ],
)
def test_every_kind_of_article_gives_the_caption(photo, run_command, name, text):
    (article := photo.with_name(name)).write_text(text)
    code, out, notices = run_command("caption", photo, article, "--model", "extractive")
    assert (code, out) == (0, STORY + "\n")
    assert "Identity is unverified" in notices


def test_standard_input(photo, run_command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(STORY.encode())))
    draft = json.loads(run_command("caption", photo, "-", "--model", "extractive", "--json")[1])
    assert (draft["caption"], draft["held_back"], draft["context"]) == (STORY, [], [STORY])


def test_each_mistake_gets_one_line(photo, run_command, monkeypatch):
    (article := photo.with_name("a.txt")).write_text(STORY)
    (empty := photo.with_name("empty.txt")).write_text(" \n")
    monkeypatch.setattr("huggingface_hub.is_offline_mode", lambda: True)
    for arguments, remedy in [
        ((article, article), "Export it as JPEG"),
        ((photo, empty), "holds no text"),
        ((photo, article, "--model", "gpt"), "Unknown model 'gpt'"),
        ((photo, article, "--model", "nobody/nothing"), "use the model extractive"),
        ((photo, article, "--model", "extractive", "--explain"), "cannot be explained"),
        ((photo, article, "--model", "extractive", "--prompt", "x"), "takes no --prompt"),
        ((photo, article, "--model", "a/b", "--prompt", "x"), "{article}"),
    ]:
        code, out, error = run_command("caption", *arguments)
        assert (code, out, error.count("\n")) == (2, "", 1)
        assert remedy in error


def test_an_invented_name_is_flagged_and_explained_as_text(photo, run_command, monkeypatch):
    monkeypatch.chdir(photo.parent)
    photo.with_name("inventor.py").write_text(
        "class Model:\n"
        "    mask = '_'\n"
        "    def generate(self, texts, images): return ['Ann Lee <script> in Dunmore']\n"
        "    def log_probs(self, texts, images, captions):\n"
        "        return [[(0, 7, -image.getpixel((0, 0))[0] / 51)] for image in images]\n"
    )
    draft = cutline.caption(photo, io.StringIO(STORY), model="inventor:Model", page="why.html")
    assert [one.text for one in draft.problems if one.text] == ["Ann Lee"]
    assert [(found.text, round(found.change)) for found in draft.entities] == [
        ("Ann Lee", 5),
        ("Dunmore", 0),
    ]
    page = photo.with_name("why.html").read_text()
    assert "<script" not in page
    assert "Name in no source: “Ann Lee”" in page


def test_a_trained_models_log_probs_sum_to_its_loss(tiny):
    trainer, fit = tiny.trainer(), tiny.fit()
    from cutline.models.checkpoint import build_model

    model = build_model(fit.blueprint, trainer.vocabulary(fit.blueprint), trainer.pool, 0).eval()
    samples = trainer.view(model, fit, "test").batch(range(6))
    for sample, tokens in zip(samples, model.score(samples), strict=True):
        bits, count = model.loss([sample])
        assert (len(tokens), tokens[-1][0]) == (count, len(sample.caption))
        assert sum(value for *_, value in tokens) == pytest.approx(
            -bits.item() * 0.693147, rel=1e-4
        )


def test_photos_with_no_caption_become_a_sheet_for_review(photo, run_command):
    shutil.copy(photo, photo.with_name("b.jpg"))
    (source := photo.with_name("new.csv")).write_text(
        f"id,image,article\n007,photo.JPG,{STORY}\n8,b.jpg,=SUM(A1) is the sum"
    )
    sheet = photo.with_name("review.csv")
    assert run_command("generate", "extractive", source, "-o", sheet)[0] == 0
    rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert [(row["photo"], row["id"], row["generation"]) for row in rows] == [
        ("b.jpg", "8", "'=SUM(A1) is the sum"),
        ("photo.JPG", "007", STORY),
    ]
    assert "editor's changes" in run_command("generate", "extractive", source, "-o", sheet)[2]
    assert run_command("stats", source)[0] == 2


def test_a_split_leaves_out_photos_with_no_caption_and_spares_other_files(photo, run_command):
    (source := photo.with_name("mixed.csv")).write_text(
        f"id,image,article,caption,split\nold,photo.JPG,{STORY},Quill.,test\nnew,photo.JPG,Two.,,test"
    )
    file = photo.with_name("captions.jsonl")
    for options, expected in ((["--split", "new"], "new"), ([], "old")):
        assert run_command("generate", "extractive", source, "-o", file, *options)[0] == 0
        assert json.loads(file.read_text())["id"] == expected
    file.write_text("Notes on caption generation")
    assert run_command("generate", "extractive", source, "-o", file)[0] == 2


@pytest.mark.parametrize(
    "text",
    [
        "The [library](https://example.org) opened.",
        "<!doctype html><body><article><p>The <a href=x>library</a> opened.</p></article>",
    ],
)
def test_a_piped_article_may_be_markdown_or_a_page(photo, text):
    draft = cutline.caption(photo, io.StringIO(text), model="extractive")
    assert draft.caption == "The library opened."


def test_a_caption_is_its_own_processs_work_under_a_launcher(photo, monkeypatch):
    alone = cutline.caption(photo, io.StringIO(STORY), model="extractive")
    for name, value in {"WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert cutline.caption(photo, io.StringIO(STORY), model="extractive") == alone
