from cutline.conditions.reader import Subset
from cutline.study.preset import load_preset
from cutline.study.provenance import departures

MACHINE = """
cache_gb = 1
memory_gb = 3
checkpoint_minutes = 1
training.accumulation = 4
decoding.batch_size = 2
models.Tell.training.accumulation = 8
"""


def test_machine_settings_are_no_departure_from_the_paper(tiny, tmp_path):
    def listed(settings):
        (file := tmp_path / "preset.toml").write_text(f'extends = "nytimes"\n{settings}')
        return departures(load_preset(str(file)), Subset(tiny.corpus), "a tagger", None)

    assert listed(MACHINE) == listed("")
    assert "training.batch_size is 4; the paper's is 16." in listed("training.batch_size = 4")
