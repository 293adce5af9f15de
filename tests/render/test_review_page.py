"""The review page, in real Chromium. The runs are fixtures."""

import json
from itertools import permutations

import msgspec
import pytest
from playwright.sync_api import expect

from burden.core.model_judge.labels import index_labels, read_labels
from burden.core.model_judge.model import Material
from burden.render.html.review import Item, blinded, render_review

from support.browsers import chromium
from support.reviews import HOSTILE, SPELLED_OUT, marks, opened, press, profile, saved

SENTENCES = ["It sums up.", "It is polite."]
ITEMS = blinded(Item(Material("Tidy", f"Answer {number}"), SENTENCES) for number in range(3))


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def context(browser):
    with profile(browser) as fresh:
        yield fresh


@pytest.fixture
def show(context, tmp_path):
    def open_page(items=ITEMS, subject="tidy"):
        (tmp_path / "review.html").write_text(render_review(items, subject, "burden"), encoding="utf-8")
        return opened(context, tmp_path / "review.html")

    return open_page


def sign(page, name="Test"):
    page.get_by_label("Your name").fill(name)
    press(page, "Enter")


def load(page, content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    page.evaluate("document.getElementById('message').textContent = ''")
    page.set_input_files("#file", {"name": "old.json", "mimeType": "application/json", "buffer": data})
    return page.wait_for_selector("#message:not(:empty)").text_content()


def labels_file(material, answer="met", kind="person", name="Test"):
    labels = [{"sentence": SENTENCES[0], "answer": answer}]
    items = [{"material": msgspec.to_builtins(material), "labels": labels}]
    return {"labelsVersion": 1, "labeller": {"kind": kind, "name": name}, "items": items}


def test_page_is_the_same_for_any_order_or_number_of_the_same_runs():
    items = [*ITEMS[:2], Item(ITEMS[0].material, ["It rhymes.", SENTENCES[0]]), ITEMS[1]]
    pages = {render_review(order, "tidy", "burden") for order in permutations(items)}
    assert pages == {render_review(items[:3], "tidy", "burden")}
    assert [sorted(item.sentences) for item in blinded(items)] == [
        sorted([*SENTENCES, "It rhymes."]),
        sorted(SENTENCES),
    ]


def test_hostile_text_stays_text_and_is_saved_and_loaded_with_the_same_digest(show, tmp_path):
    names = ["__proto__", "10", "9", "constructor", "", HOSTILE]
    material = Material(HOSTILE, HOSTILE, dict.fromkeys(names, HOSTILE), [HOSTILE], [HOSTILE])
    page = show([Item(material, [HOSTILE, "__proto__"])], HOSTILE)
    assert page.locator("#run :is(pre, p)").all_text_contents() == [SPELLED_OUT] * 10
    assert page.locator("#sentences p").all_text_contents() == [SPELLED_OUT, "__proto__"]
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("button", name="Not met").last.click()
    press(page, "k", "3", "n")
    page.evaluate(r"document.execCommand('insertText', false, 'half \ud83d')")
    sign(page)
    file = saved(page, tmp_path / "labels.json")
    assert {key: (one.answer, one.note) for key, one in index_labels(read_labels(file)).items()} == {
        (material.digest, HOSTILE): ("cannot tell", ""),
        (material.digest, "__proto__"): ("not met", "half \ufffd"),
    }
    page.get_by_role("button", name="Clear all marks").click()
    assert marks(page) == []
    assert load(page, b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n")) == "Loaded 2 labels."
    assert saved(page, tmp_path / "again.json").read_bytes() == file.read_bytes()


def test_keys_mark_only_what_is_shown_and_marks_outlast_a_page_with_more_runs(show, tmp_path):
    page = show()
    press(page, "1", "1", "2", "Control+3", "n")
    page.keyboard.type("1 is just rude")
    press(page, "Escape")
    assert marks(page) == ["met", "not met"]
    press(page, "ArrowRight", "3", "1", "0", "s")
    expect(page.get_by_role("status")).to_contain_text("Give your name")
    page.keyboard.type("Test\n")
    page.reload()
    assert (marks(page), page.text_content("#count")) == (["cannot tell"], "3 of 6 sentences marked")

    later = show([Item(Material("Earlier prompt", "New"), SENTENCES), *ITEMS])
    assert (marks(later), later.text_content("#count")) == ([], "3 of 8 sentences marked")
    press(page, "1")
    expect(later.locator("#count")).to_have_text("4 of 8 sentences marked")
    labels = read_labels(saved(later, tmp_path / "labels.json"))
    assert [(item.material, [(one.answer, one.note) for one in item.labels]) for item in labels.items] == [
        (ITEMS[0].material, [("met", ""), ("not met", "1 is just rude")]),
        (ITEMS[1].material, [("cannot tell", ""), ("met", "")]),
    ]
    assert not later.get_by_role("alert").is_visible()


def test_loading_takes_only_this_persons_labels_of_these_runs(show, context):
    page, material = show(), ITEMS[0].material
    sign(page)
    for content, reason in [
        (b"<html>", "not a labels file"),
        (labels_file(material, "yes"), "not a labels file"),
        (labels_file(material) | {"labelsVersion": 2}, "not a labels file"),
        (labels_file(material, kind="model"), "a model's labels"),
        (labels_file(material, name="Other"), "labels of Other"),
        (labels_file(Material(material.prompt, material.answer + " ")), "Loaded 0 labels. Keep that file"),
    ]:
        assert reason in load(page, content)
        assert marks(page) == []
    press(page, "2")
    context.agrees = False
    assert (load(page, labels_file(material)), marks(page)) == ("Nothing was loaded.", ["not met"])
    context.agrees = True
    assert (load(page, labels_file(material)), marks(page)) == ("Loaded 1 label.", ["met"])


@pytest.mark.parametrize(
    "fault",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('denied') }})",
        "Storage.prototype.setItem = () => { throw new DOMException('full') }",
    ],
    ids=["denied", "full"],
)
def test_without_storage_the_page_warns_and_still_saves(show, context, tmp_path, fault):
    context.add_init_script(fault)
    page = show()
    expect(page.get_by_role("alert")).to_contain_text("a reload will lose them")
    press(page, "1")
    sign(page)
    assert len(index_labels(read_labels(saved(page, tmp_path / "labels.json")))) == 1
