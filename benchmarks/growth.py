"""How an import's time and memory grow with ten times the records, on generated sources.

python benchmarks/growth.py [--records N]
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

STORY = "The ferry came back on day {n}, and the harbour was full of people who had waited. " * 3
CAPTION = "Ines Vale steers the ferry on day {n}. (AP Photo/Jo Lind)"


def body(n: int) -> str:
    figure = f'<figure><img src="{n}.jpg"><figcaption>{CAPTION}</figcaption></figure>'
    return (f"<p>{STORY}</p>" * 4 + figure + f"<p>{STORY}</p>" * 4).format(n=n)


def table(folder: Path, count: int) -> Path:
    with (folder / "table.csv").open("w", newline="") as file:
        rows = ([f"{n}.jpg", CAPTION.format(n=n), body(n)] for n in range(count))
        csv.writer(file).writerows([["image", "caption", "article"], *rows])
    return folder / "table.csv"


def desk(folder: Path, count: int) -> Path:
    (folder / "stories").mkdir()
    for n in range(count):
        (folder / f"stories/{n}.txt").write_text("\n\n".join([STORY.format(n=n)] * 8))
    return folder


def pages(folder: Path, count: int) -> Path:
    for n in range(count):
        (folder / f"{n}.html").write_text(f"<html><body><article><h1>Ferry</h1>{body(n)}</article>")
    return folder


def wordpress(folder: Path, count: int) -> Path:
    posts = "".join(
        f"<item><title>Ferry</title><content:encoded><![CDATA[{body(n)}]]></content:encoded>"
        f"<wp:post_id>{n + 1}</wp:post_id><wp:status>publish</wp:status>"
        "<wp:post_type>post</wp:post_type></item>"
        for n in range(count)
    )
    (folder / "site.xml").write_text(
        '<rss xmlns:content="http://purl.org/rss/1.0/modules/content/" '
        'xmlns:wp="http://wordpress.org/export/1.2/"><channel><wp:wxr_version>1.2</wp:wxr_version>'
        f"{posts}</channel></rss>"
    )
    return folder / "site.xml"


def photos(folder: Path, count: int) -> None:
    for n in range(count):
        exif = Image.Exif()
        exif[0x010E] = CAPTION.format(n=n)  # its description
        Image.new("RGB", (64, 64), (n % 256, n // 256 * 16, 0)).save(folder / f"{n}.jpg", exif=exif)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=200)
    small = parser.parse_args().records
    for write in (table, desk, pages, wordpress):
        used = []
        for count in (small, 10 * small):
            with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as output:
                photos(Path(source), count)
                command = ["-m", "cutline", "import", write(Path(source), count), "-o", output]
                command += ["--articles", f"{source}/stories"] * (write is desk)
                job = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE)
                _, status, usage = os.wait4(job.pid, 0)
                if status:
                    raise RuntimeError(f"{write.__name__} was not imported")
                used.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss))
        time, memory = (large / little for little, large in zip(*used, strict=True))
        print(f"{write.__name__}: {time:.1f} times the CPU, {memory:.2f} the memory")


if __name__ == "__main__":
    main()
