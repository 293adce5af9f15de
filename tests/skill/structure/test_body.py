import pytest

from burden.skill.structure.body import missing_contract


def faults(body, **named):
    return [finding.message for finding in missing_contract(body, 1, named)]


def sections(*headings):
    return "# A skill\n" + "".join(f"## {heading}\nText.\n" for heading in headings)


@pytest.mark.parametrize(
    ("output", "failure", "missing"),
    [
        ("3. OUTPUTS", "Failure behaviour", 0),
        ("Output requirements", "Error recovery", 0),
        ("Requirements for outputs", "Handling errors", 0),
        ("Output", "Common failures", 0),
        ("Output folder", "Error handling", 1),
        ("Output", "Heart failure", 1),
    ],
)
def test_contract_sections_are_known_by_their_common_titles(output, failure, missing):
    assert len(faults(f"# {output}\nText.\n# {failure}\nText.\n")) == missing


@pytest.mark.parametrize(
    ("heading", "near"),
    [
        ("5. Example Output", "Example input"),
        ("📦 Deliverables", "Email deliverability"),
        ("Report Format", "Dictionary Format"),
        ("Phase 6: Report", "2. Handle the report"),
        ("Output Files (required)", "Output Limits (required)"),
        ("Step 3: Present Results", "Step 4: Present Options"),
        ("Step 4: Compare & Generate Report", "Step 4: Report and Fix"),
        ("What You'll Get", "What you'll need"),
        ("Final Summary", "Summary"),
        ("Output File Specifications", "Output location"),
        ("6. Handoff Format", "Hand off to"),
        ("What it creates", "What it needs"),
        ("Artifacts Produced", "Published artifacts"),
        ("Outputs and report", "Outputs and inputs of a layer"),
        ("Report to the user", "Report to the vendor"),
        ("Deliver the result", "Apply the result"),
        ("Generate Security Report", "Generate report IDs"),
        ("Success Criteria", "Selection criteria"),
    ],
)
def test_output_heading_counts_and_its_word_on_another_subject_does_not(heading, near):
    assert faults(sections(heading, "Error handling")) == []
    assert faults(sections(near, "Error handling")) == ["There is no section on its output."]


@pytest.mark.parametrize(
    ("heading", "near"),
    [
        ("Troubleshooting", "Troubleshooting printers for customers"),
        ("Common issues", "Step 1: Gather issues"),
        ("Errors", "Zero Formula Errors"),
        ("When Stuck", "When to use if stuck"),
        ("Manual testing (if the scanner fails)", "Verify RED - Watch It Fail"),
        ("Stop Conditions", "Tab Stops"),
        ("Failure Diagnosis", "Failure injection"),
        ("Recovery Playbook", "Context recovery"),
        ("Debugging (422)", "Rubber duck debugging"),
        ("Handling Agent Failures", "Silent Failures"),
        ("When to Stop and Ask for Help", "When to stop a container"),
    ],
)
def test_failure_heading_counts_and_its_word_on_another_subject_does_not(heading, near):
    assert faults(sections("Output", heading)) == []
    assert faults(sections("Output", near)) == ["There is no section on failure."]


def test_title_is_not_a_section():
    assert faults("# Troubleshooting\nText.\n## Output\nText.\n") == ["There is no section on failure."]


def test_section_may_be_marked_by_tags_outside_code_and_comments():
    tagged = "<output_format>\nA table.\n</output_format>\n"
    start = sections("Errors") + "\n"
    assert faults(start + tagged) == []
    assert faults(start + tagged.replace("A table.", "")) == ["The section `output format` is empty."]
    for quoted in (f"```\n{tagged}```\n", f"<!--\n{tagged}-->\n", "<output_format>\nA table.\n"):
        assert faults(start + quoted) == ["There is no section on its output."]


def test_named_headings_count_in_any_language():
    body = sections("输出", "**Fehler** und Abbruch")
    assert len(faults(body)) == 2
    assert faults(body, output="输出", failure="## fehler und abbruch") == []


@pytest.mark.parametrize(
    ("named", "fault", "count"),
    [
        ({"output": "Ergebnis"}, "`Ergebnis`, which is not a heading here", 1),
        ({"output": "Leer"}, "`Leer` is empty", 1),
        ({"output": "A skill"}, "the title", 1),
        ({"output": "Output", "failure": "output"}, "also names for the other", 2),
        ({"output": "Errors"}, "no section on failure", 1),
    ],
)
def test_named_heading_must_be_a_section_of_its_own_with_content(named, fault, count):
    found = faults(sections("Output", "Errors") + "## Leer\n", **named)
    assert [fault in message for message in found] == [True] * count
