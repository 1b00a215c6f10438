"""The excerpt of a post that an alert quotes."""

from hypothesis import given
from hypothesis import strategies as st

from kelma.formats.alert_payloads import EXCERPT_CONTEXT_LENGTH, build_excerpt
from kelma.formats.redaction import mask_personal_data
from tests.support.live_stream import NOVEL_WORD

TEXT_FRAGMENTS = st.lists(
    st.sampled_from(["@mona_88", "0100 123 4567", "a@b.co", "x.com/mona", "كلام " * 30, "😂", NOVEL_WORD]), max_size=9
)


@given(TEXT_FRAGMENTS, TEXT_FRAGMENTS)
def test_excerpt_is_bounded_substring_of_redacted_post(before, after):
    prefix = " ".join([*before, ""])
    text = " ".join([prefix + NOVEL_WORD, *after])
    excerpt_text, start, end = build_excerpt(text, len(prefix), len(prefix) + len(NOVEL_WORD))
    assert (
        excerpt_text[start:end] == NOVEL_WORD
        and excerpt_text.strip("… ") in mask_personal_data(text)
        and len(excerpt_text) <= 2 * EXCERPT_CONTEXT_LENGTH + 20
    )
