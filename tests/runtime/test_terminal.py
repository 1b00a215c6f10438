import sys

from hypothesis import given
from hypothesis import strategies as st

from kelma.runtime.terminal import escape_text, print_table


@given(st.text(st.characters() | st.sampled_from("\x1b\x9b\n\r\u202e\ud83d")))
def test_escape_text_removes_control_characters(text):
    assert not set(escape_text(text).encode().decode()) & set("\x00\x07\x08\x1b\x9b\n\r\t\u202e\u2067")


def test_print_table_does_not_interpret_markup(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["Term"], [["[red]حلو[/] :smile: \x1b[2J"]])
    assert "[red]حلو[/] :smile: \\x1b[2J" in capsys.readouterr().out
