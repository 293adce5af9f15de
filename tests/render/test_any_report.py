"""What holds of every report, including those that no command gives today."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burden.core.findings import Rule
from burden.core.report import Closing, Report, Table
from burden.core.status import Status
from burden.render import render, sarif
from burden.render.text import printable

from support.formats import junit_suite, markdown_page, outcomes, sarif_run, words

RULE = Rule("A-RULE", "Why.", "How.")
PIECES = [*"`*_[]()<>&|~#$!\\-+=:@.1a \n\x00\ud800é", "@a", "#1", "www.", "http://", ":x:", "&amp;", "1."]


@pytest.mark.parametrize("status", [Status.FAIL, Status.BLOCKED, Status.NOT_TESTED])
def test_report_with_no_error_finding_is_still_not_green(status):
    report = Report("g", status, "Why not.", [RULE.finding("Minor.", severity="warning")], {})
    first = sarif_run(render(report, "sarif"))["results"][0]
    assert (first["level"], first["message"]["text"].partition(":")[0]) == ("error", status)
    assert outcomes(junit_suite(render(report, "junit")))["verdict"].endswith(status)


def test_pass_with_an_error_finding_is_not_red():
    report = Report("g", Status.PASS, "Enough.", [RULE.finding("Beyond what was required.")], {})
    assert [result["level"] for result in sarif_run(render(report, "sarif"))["results"]] == ["warning"]
    assert "error" not in render(report, "markdown")


def test_sarif_past_the_limit_keeps_the_errors(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 1)
    findings = [RULE.finding("Minor.", severity="note"), RULE.finding("Grave.")]
    run = sarif_run(render(Report("g", Status.FAIL, "No.", findings, {}), "sarif"))
    assert ([one["level"] for one in run["results"]], run["properties"]["omittedResults"]) == (["error"], 1)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_text_reads_back_as_itself(text):
    table = Table(("Name", "Status"), [(text, Status.FAIL)])
    report = Report("g", Status.FAIL, text, [], {}, [table], closing=Closing("k", "End", [text]))
    page = markdown_page(render(report, "markdown"))
    assert [words(page.find(path)) for path in ("p", ".//td", ".//li")] == [printable(text).strip()] * 3
    assert printable(text) in outcomes(junit_suite(render(report, "junit")))


@pytest.mark.parametrize("text", ["short", "😀" * 2000, "*@a" * 2000], ids=["short", "wide", "escaped"])
def test_markdown_of_a_huge_report_fits_a_comment_and_says_what_it_left_out(text):
    findings = [RULE.finding(text, text, fix=f"{text} {n % 500}") for n in range(3000)]
    tables = [Table(("A", "B"), [(text, text)] * 1000)] * 50
    closing = Closing("k", "End", [text] * 2000)
    report = Report(
        "g", Status.FAIL, f"{text} A fixture.", findings, {}, tables, ["b", text], closing=closing
    )
    output = render(report, "markdown")
    assert len(output.encode()) < 65_536
    assert "A fixture." in output
    assert re.search(r"Left out: \d+ things to fix.*### End", output, re.DOTALL)
