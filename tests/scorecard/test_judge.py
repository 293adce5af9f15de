"""What a valid scorecard proves."""

from burden.scorecard.judge import proven, validate_scorecard

from support.cards import ENV, STATUS, card


def test_outside_a_clean_room_a_pass_is_not_tested_and_a_failure_stands():
    outside = {ENV + "fresh_conversation": False}
    validation = validate_scorecard(card(outside))
    assert [(one.code, one.severity) for one in validation.findings] == [("NOT-CLEAN-ROOM", "warning")]
    assert proven(validation) == "NOT TESTED"
    assert proven(validate_scorecard(card(outside | {STATUS: "FAIL"}))) == "FAIL"
