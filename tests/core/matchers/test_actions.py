"""The order of two actions."""

from burden.core.matchers.actions import Action, is_over_before


def test_nothing_is_over_before_itself_or_before_what_began_as_it_ended():
    action, other = Action("command", 1, "", "", 3), Action("command", 3, "", "", 4)
    assert (is_over_before(action, action), is_over_before(action, other)) == (False, False)
