import csv
import json

import pytest
from PIL import Image

import cutline

STORY = "Mayor Mara Quill opened the library in Dunmore. It holds 4,000 books, Quill said."
WRONG, RIGHT = "Mara Quil opens the library.", "Mara Quill opens the library. (AP Photo/Ana Reyes)"


@pytest.fixture
def desk(tmp_path):
    for folder in ("photos", "stories"):
        (tmp_path / folder).mkdir()
    (tmp_path / "stories/library.txt").write_text(STORY)
    for name, caption in (("library-1", RIGHT), ("library-2", WRONG), ("library-3", None)):
        Image.new("RGB", (8, 8)).save(tmp_path / f"photos/{name}.jpg")
        if caption:
            (tmp_path / f"photos/{name}.txt").write_text(caption)
    return tmp_path


def table(path, *rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def kinds(result):
    return [[problem.kind for problem in photo.problems] for photo in result.photos]


def test_a_folder_exits_4_with_the_json_of_the_contract(desk, run_command):
    code, out, _ = run_command("check", desk / "photos", "--articles", desk / "stories", "--json")
    sound, wrong, bare = json.loads(out)["photos"]
    assert code == 4
    assert (sound["problems"], list(wrong)) == ([], ["id", "caption", "problems"])
    assert wrong["problems"][0] == {
        "kind": "misspelt_name",
        "severity": "error",
        "text": "Mara Quil",
        "suggestion": "Mara Quill",
        "evidence": "Mayor Mara Quill opened the library in Dunmore.",
    }
    assert [problem["kind"] for problem in bare["problems"]] == ["no_caption"]


def test_the_terminal_shows_errors_first_and_a_summary(desk, run_command):
    arguments = "check", desk / "photos", "--articles", desk / "stories"
    out = run_command(*arguments)[1]
    assert out.startswith("library-2.jpg") and "“Mara Quil” → “Mara Quill”" in out
    assert out.endswith("3 photos checked: 1 error in 1 of them, and 1 note.\n")
    assert "No caption" in out and "No caption" not in run_command(*arguments, "--errors-only")[1]


def test_one_photo_with_its_story_and_notes_do_not_fail(desk, run_command):
    photo = "check", desk / "photos/library-2.jpg", "--articles", desk / "stories/library.txt"
    assert run_command(*photo)[0] == 4
    code, out, _ = run_command(*photo, "--caption", "Ada Okafor \x1b[31mreads.")
    assert code == 0 and "Ada Okafor" in out and "\x1b" not in out


def test_a_table_is_checked_though_its_photos_are_not_there(tmp_path):
    rows = [("gone.jpg", WRONG, STORY), ("", RIGHT, STORY)]
    named = table(tmp_path / "a.csv", ("image", "caption", "article"), *rows)
    bare = table(tmp_path / "b.csv", ("caption", "article"), *(row[1:] for row in rows))
    assert kinds(cutline.check(named)) == [["misspelt_name"], []]
    assert kinds(cutline.check(bare)) == kinds(cutline.check(named))


def test_a_stored_corpus(desk):
    rows = [("photos/library-1.jpg", WRONG, STORY, "Wire")]
    source = table(desk / "a.csv", ("image", "caption", "article", "credit"), *rows)
    cutline.import_corpus(source, desk / "corpus")
    assert kinds(cutline.check(desk / "corpus")) == [["misspelt_name"]]


def test_a_review_sheet_is_checked_by_its_drafts(desk):
    draft = "The library holds 400 books. (AP Photo/Ana Reyes)"
    sheet = table(desk / "review.csv", ("photo", "generation"), ("library-3.jpg", draft))
    result = cutline.check(sheet, images=desk / "photos", articles=desk / "stories")
    assert kinds(result) == [["number"]] and not result.ok
    with pytest.raises(cutline.InputError, match=r"line 2: there is no photo 'library-3\.jpg'"):
        cutline.check(sheet)


def test_in_a_notebook(desk):
    photo = desk / "photos/library-3.jpg"
    result = cutline.check(photo, articles=desk / "stories", caption="<name> and Mara Quil.")
    assert list(result.to_pandas()["kind"]) == ["placeholder", "misspelt_name"]
    assert "&lt;name&gt;" in result._repr_html_()


def test_bad_input_is_refused(desk):
    with pytest.raises(cutline.InputError, match="has 3 photos"):
        cutline.check(desk / "photos", caption="One.")
    with pytest.raises(cutline.InputError, match="its caption is over"):
        cutline.check(desk / "photos/library-1.jpg", caption="word " * 10_000)
    with pytest.raises(cutline.InputError, match="no row has a caption"):
        cutline.check(table(desk / "a.csv", ("image", "text"), ("a.jpg", WRONG)))


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_table_without_photos_may_have_a_title_and_any_separator(tmp_path, separator):
    table = "For review\n\ncaption|article\nAnn Burg, left, waves.|Ann Berg said hello.\n"
    (file := tmp_path / "t.csv").write_text(table.replace("|", separator))
    assert cutline.check(file).photos[0].problems[0].suggestion == "Ann Berg"
    file.write_text("")
    with pytest.raises(cutline.InputError, match="no column"):
        cutline.check(file)
