import csv
from pathlib import Path

import pytest

from burden.cohort.ledger.aliases import SCORES, read_aliases
from burden.cohort.ledger.receipts import Claim, Review
from burden.render.html import inline

from support.people import FIXED, PART, People

PACKET = Path("packet")
CLAIMS = ["=SUM was wrong; now it adds.", "- Callers are\nunaffected."]
SCORED = {"reviewer": "reviewer-1", **dict.fromkeys(SCORES, "0.8"), "regression": "none"}
JUDGED = {"assessor": "model-1", "verdict": "supported", "evidence": "change.diff, line 7"}


@pytest.fixture
def people(tmp_path_factory, tmp_path, monkeypatch):
    people = People(tmp_path_factory, tmp_path / "study", monkeypatch)
    people.revision = people.finish("candidate")
    people.record(*(Claim(unit=people.unit, text=text, verdict="unreviewed") for text in CLAIMS))
    return people


@pytest.fixture
def packed(burden, people):
    people.finish("baseline", {PART: FIXED.replace("value + 1", "1 + value").encode()})
    assert burden("cohort", "packet", people.folder, "-o", PACKET, "--both-lanes").exit == 0
    return people


def rows_of(name):
    with (PACKET / name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def send_back(burden, people, rows, delimiter=","):
    with Path("back.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([rows[0], *(row.values() for row in rows)])
    return burden("cohort", "record", people.folder, "back.csv", "--json")


def test_nothing_goes_out_before_the_baseline_is_locked(burden, people):
    assert (
        "until their baseline is locked: 1 unit"
        in burden("cohort", "packet", people.folder, "-o", PACKET).err
    )
    assert not PACKET.exists()


def test_the_packet_names_no_lane_and_fills_in_no_judgement(burden, packed):
    text = "".join(f"{path}{path.read_text()}" for path in PACKET.rglob("*.*"))
    for same_on_every_page in (inline("page.css", "review.css"), inline("review.js")):
        text = text.replace(same_on_every_page[0], "")
    assert not [word for word in ("candidate", "baseline", "fixer", packed.revision[7:15]) if word in text]
    aliases = [row.pop("alias") for row in rows_of("reviews.csv")]
    assert aliases == sorted(path.name for path in PACKET.glob("result-*"))
    assert {cell for row in rows_of("reviews.csv") for cell in row.values()} == {"", *aliases}
    assert [(row["text"][:2], row["verdict"]) for row in rows_of("claims.csv")] == [("'=", ""), ("'-", "")]
    burden("cohort", "packet", packed.folder, "-o", "same", "--both-lanes")
    assert Path("same/reviews.csv").read_bytes() == (PACKET / "reviews.csv").read_bytes()
    (packed.folder / "aliases.json").unlink()
    burden("cohort", "packet", packed.folder, "-o", "other")
    assert not any(Path("other", alias).exists() for alias in aliases)


def test_the_packet_leaves_out_the_baseline_which_the_verdict_ignores(burden, packed):
    packed.record(Claim(unit=packed.unit, lane="baseline", text="It adds.", verdict="unreviewed"))
    assert "1 result to score and 2 claims" in burden("cohort", "packet", packed.folder, "-o", "less").out
    assert ["value + 1" in path.read_text() for path in Path("less").rglob("change.diff")] == [True]


def test_a_review_comes_back_to_its_result_and_a_spreadsheet_changes_nothing(burden, packed):
    def filled(scores):
        diffs = [(row, (PACKET / row["alias"] / "change.diff").read_text()) for row in rows_of("reviews.csv")]
        return [row | scores if "value + 1" in diff else row for row, diff in diffs]

    first = send_back(burden, packed, filled(SCORED)).json
    assert (first["added"], first["untouched"]) == (1, 1)
    (review,) = packed.receipts(Review)
    assert (review.unit, review.lane, review.revision) == (packed.unit, "candidate", packed.revision)
    again = send_back(burden, packed, filled(SCORED | dict.fromkeys(SCORES, "0,8")), ";").json
    assert (again["added"], again["alreadyThere"]) == (0, 1)


@pytest.mark.parametrize("shown", [str, lambda text: text[1:], lambda _: "#NAME?"])
def test_a_returned_claim_settles_the_unreviewed_one_and_is_model_labelled(burden, packed, shown):
    rows = [row | JUDGED | {"text": shown(row["text"])} for row in rows_of("claims.csv")]
    rows[1]["verdict"] = "Unsupported"
    assert send_back(burden, packed, rows[::-1], ";").json["added"] == 2
    assert (packed.receipts(Claim)[-1].text, packed.receipts(Claim)[-1].verdict) == (CLAIMS[0], "supported")
    verdict = burden("cohort", "evaluate", packed.folder, "--json").json
    assert verdict["metrics"]["explanationFidelity"]["estimate"] == 0.5
    assert "Model-labelled" in burden("cohort", "evaluate", packed.folder).out


def test_an_untouched_table_adds_nothing(burden, packed):
    result = burden("cohort", "record", packed.folder, PACKET / "claims.csv", "--json")
    assert (result.exit, result.json["added"], result.json["untouched"]) == (0, 0, 2)


@pytest.mark.parametrize(
    ("name", "column", "cell"),
    [
        ("reviews.csv", "regression", ""),
        ("reviews.csv", "correctness", "4"),
        ("reviews.csv", "reviewer", "stranger"),
        ("reviews.csv", "alias", "result-0"),
        ("claims.csv", "evidence", ""),
        ("claims.csv", "claim", "claim-9"),
        ("claims.csv", "text", CLAIMS[0]),
    ],
)
def test_a_bad_row_is_refused_with_its_row_and_column(burden, packed, name, column, cell):
    rows = [row | (SCORED if name == "reviews.csv" else JUDGED) for row in rows_of(name)]
    rows[1][column] = cell
    assert f"Row 3, column `{column}`" in send_back(burden, packed, rows).json["error"]["message"]
    assert (packed.receipts(Review), len(packed.receipts(Claim))) == ([], 2)


def test_the_golden_aliases_open():
    (result,) = read_aliases(Path(__file__).parents[2] / "golden/cohort-people-v1").results.values()
    assert (result.unit, result.lane, list(result.claims)) == ("task-1", "candidate", ["claim-1"])
