import pytest


@pytest.mark.parametrize("command", [["run"], ["memory", "add"]])
def test_help_shows_the_shared_options_and_no_value_after_a_flag(solvi, command):
    shown = solvi(*command, "--help").stdout
    assert all(word in shown for word in ("Reading the input", "--dates", "Models", "--offline"))
    assert "bool" not in shown
