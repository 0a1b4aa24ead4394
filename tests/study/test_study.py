import csv
import json
import shutil

import pytest
from rendering import rendering

import cutline
from cutline.analysis.run_folder import RunFolder
from cutline.models.training.trainer import Trainer

FILES = [
    "floor.jsonl",
    "tell-full.none.original.seed0.jsonl",
    "tell-full.resnet.incongruent.seed0.jsonl",
    "tell-full.resnet.original.seed0.jsonl",
]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def finished(tiny, tmp_path_factory):
    run = tmp_path_factory.mktemp("study") / "run"
    before = contents(tiny.corpus.path)
    with rendering():
        cutline.run_study(tiny.corpus.path, run, preset=tiny.quick_preset_file())
    assert contents(tiny.corpus.path) == before
    return run


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture
def trained(monkeypatch):
    names, train = [], Trainer.train

    def noting(trainer, fits_and_folders, label):
        names.extend(fit.name for fit, _ in fits_and_folders)
        train(trainer, fits_and_folders, label)

    monkeypatch.setattr(Trainer, "train", noting)
    return names


def test_a_run_folder_is_whole(finished):
    assert sorted(path.name for path in (finished / "generations").iterdir()) == FILES
    assert "Does the photo help?" in (finished / "report.html").read_text()
    with (finished / "results.csv").open(encoding="utf-8-sig") as file:
        assert {"original", "incongruent"} <= {row["condition"] for row in csv.DictReader(file)}
    configuration = json.loads((finished / "run.json").read_text())
    assert (configuration["format_version"], configuration["seeds"]) == (1, [0])
    assert configuration["settings"]["decoder"]["width"] == 16
    assert {"torch", "roberta", "resnet"} <= set(configuration["details"])


def test_running_again_repeats_nothing(tiny, run, trained, run_command):
    before = contents(run / "generations")
    (run / "generations" / FILES[2]).unlink()
    code, out, _ = run_command(
        "study", tiny.corpus.path, "-o", run, "--preset", tiny.quick_preset_file()
    )
    assert (code, trained) == (0, [])
    assert "Does the photo help?" in out
    assert contents(run / "generations") == before


def test_another_seed_trains_only_what_is_new(tiny, run, trained):
    result = cutline.run_study(tiny.corpus.path, run, preset=tiny.quick_preset_file(), seeds=2)
    assert trained == ["tell-full.none.original.seed1", "tell-full.resnet.original.seed1"]
    assert result.provenance.seeds == (0, 1)


def test_changed_settings_reuse_nothing_stale_and_lose_nothing(tiny, run, trained):
    before = contents(run / "checkpoints")
    bigger = tiny.quick_preset_file(vision={"resnet": {"size": 48}})
    cutline.run_study(tiny.corpus.path, run, preset=bigger)
    assert trained == ["tell-full.resnet.original.seed0"]
    assert contents(run / "checkpoints") != before
    cutline.run_study(tiny.corpus.path, run, preset=tiny.quick_preset_file())
    assert len(trained) == 1
    assert contents(run / "checkpoints") == before


def test_a_copied_run_and_moved_encoders_are_still_done(tiny, run, trained, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    moved = str(shutil.copytree(tiny.text_encoder, tmp_path / "moved"))
    cutline.run_study(
        tiny.corpus.path, copy, preset=tiny.quick_preset_file(text_encoder=moved), limit=99
    )
    assert trained == []


def test_cells_that_left_the_grid_leave_the_generations_folder(tiny, run, trained):
    grid = [{"models": ["Tell(full)"], "vision": ["none"]}]
    cutline.run_study(
        tiny.corpus.path, run, preset=tiny.quick_preset_file(grid=grid, precision="bf16")
    )
    assert trained == ["tell-full.none.original.seed0"]
    assert sorted(path.name for path in (run / "generations").iterdir()) == FILES[:2]


def test_changed_decoding_writes_again_without_training(tiny, run, trained):
    before = contents(run / "generations")
    cutline.run_study(
        tiny.corpus.path, run, preset=tiny.quick_preset_file(decoding={"max_tokens": 1})
    )
    assert trained == []
    assert contents(run / "generations") != before


@pytest.mark.slow
def test_a_changed_corpus_or_limit_trains_again(tiny, run, trained, tmp_path):
    preset = tiny.quick_preset_file(tagger="newsroom")
    source = shutil.copytree(tiny.source.parent, tmp_path / "source") / tiny.source.name
    source.write_text(source.read_text().replace('"caption": "', '"caption": "Here ', 1))
    cutline.run_study(source, run, preset=preset)
    result = cutline.run_study(source, run, preset=preset, limit=12)
    assert len(trained) == 4
    assert result.provenance.samples == {"train": 12, "val": 12, "test": 12}


def test_train_and_generate_match_the_study(tiny, finished, tmp_path, run_command):
    model, file = tmp_path / "model", tmp_path / "captions.jsonl"
    train = ["train", tiny.corpus.path, "-o", model, "--model", "tell-full"]
    assert run_command(*train, "--preset", tiny.quick_preset_file())[:2] == (0, f"{model}\n")
    assert run_command("generate", model, tiny.corpus.path, "-o", file)[0] == 0
    assert b'"problem": "cut off"' in file.read_bytes()
    assert file.read_bytes() == (finished / "generations" / FILES[3]).read_bytes()

    options = ["--split", "val", "--limit", 3, "--beams", 3]
    assert run_command("generate", model, tiny.source, "-o", file, *options)[0] == 0
    ids = {json.loads(line)["id"] for line in file.read_text().splitlines()}
    assert len(ids & {entry.id for entry in tiny.corpus.index("val")}) == 3

    (notes := tmp_path / "photos.jsonl").write_bytes(tiny.source.read_bytes())
    assert run_command("generate", model, tiny.corpus.path, "-o", notes)[0] == 2
    assert notes.read_bytes() == tiny.source.read_bytes()

    before = contents(model)
    assert "already trained" in run_command(*train, "--preset", tiny.quick_preset_file())[2]
    code, _, message = run_command(*train, "--preset", tiny.quick_preset_file(), "--seed", 1)
    assert (code, "other settings" in message, contents(model)) == (2, True, before)


def test_a_model_follows_its_moved_encoder_without_training(tiny, tmp_path, trained):
    model, encoder = tmp_path / "model", shutil.copytree(tiny.text_encoder, tmp_path / "old")
    for _ in range(2):
        preset = tiny.quick_preset_file(
            text_encoder=str(encoder := encoder.rename(f"{encoder}-moved"))
        )
        cutline.train(tiny.corpus.path, model, model="tell", preset=preset)
    assert len(trained) == 1
    assert cutline.generate(model, tiny.corpus.path, tmp_path / "captions.jsonl").is_file()


def test_masking_labels_that_the_tagger_never_gives_is_refused(tiny, tmp_path):
    grid = [{"models": ["Tell(full)"], "vision": ["none"], "conditions": ["em"]}]
    preset = tiny.quick_preset_file(grid=grid, probes={"masked_labels": ["PER"]})
    with pytest.raises(cutline.InputError, match=r"labelled PER\. The tagger found: .*PERSON"):
        cutline.run_study(tiny.corpus.path, tmp_path / "run", preset=preset)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.json", lambda data: data.replace(b'_version": 1', b'_version": 2'), "Upgrade"),
        ("model.json", lambda data: data[:100], "damaged"),
        ("model.safetensors", lambda data: data[:100], "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tiny, run, run_command, name, damage, message):
    model = run / "checkpoints" / "tell-full.none.original.seed0"
    (model / name).write_bytes(damage((model / name).read_bytes()))
    code, _, error = run_command("generate", model, tiny.corpus.path, "-o", run / "x.jsonl")
    assert (code, message in error) == (2, True)


def test_other_peoples_folders_are_left_alone(tiny, run, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    for output, message in [(tmp_path, "holds other files"), (tiny.corpus.path / "x", "never")]:
        with pytest.raises(cutline.InputError, match=message):
            cutline.run_study(tiny.corpus.path, output, preset=tiny.quick_preset_file())
    assert (tmp_path / "results.csv").read_text() == "mine"
    with RunFolder.open(run), pytest.raises(cutline.CutlineError, match="Another cutline"):
        cutline.run_study(tiny.corpus.path, run, preset=tiny.quick_preset_file())
