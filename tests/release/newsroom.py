"""A tiny generated newsroom with random encoders, had without any of the package's internals."""

import json
import tomllib

from release import stored

import cutline

FIRST_RELEASE = "cc8ad53"


class Newsroom:
    """The first release's corpus and encoders, and a plain source with one good and one bad row."""

    def __init__(self, folder):
        self.folder, self.corpus, self.source = folder, folder / "corpus", folder / "few.jsonl"
        stored.unpack(stored.HERE / FIRST_RELEASE / stored.ARCHIVE, folder)
        self._presets = 0
        self.photo = folder / "photo.png"
        sample = next(cutline.conditioned_samples(self.corpus, preset=self.preset_file()))
        sample.image.save(self.photo)
        record = {"caption": sample.caption, "article": sample.text}
        images = (self.photo.name, "missing.png")
        self.source.write_text("\n".join(json.dumps(record | {"image": name}) for name in images))

    def preset_file(self, **changes):
        """Each of `changes` replaces a whole setting or table."""
        settings = tomllib.loads((self.folder / "study.toml").read_text(encoding="utf-8"))
        del settings["models"], settings["grid"]
        settings["training"] = {"batch_size": 8, "epochs": 1, "validations": 1}
        self._presets += 1
        path = self.folder / f"preset{self._presets}.toml"
        lines = (f"{name} = {as_toml(value)}\n" for name, value in (settings | changes).items())
        path.write_text("".join(lines), encoding="utf-8")
        return path


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)
