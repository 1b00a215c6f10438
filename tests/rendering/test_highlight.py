"""Splitting a post's text for highlighting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.rendering.highlight import extract_context, is_web_url, split_into_segments
from kelma.text.tokenization import tokenize

TEXT_FRAGMENTS = ["جامد", "كِتَاب", " ", "\n", "😀", "👨‍👩‍👧", "@a_b", "https://x.org/", "#يا_رب", "<b>", "\u202e", "."]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS)).map("".join)


@given(TEXTS)
def test_segments_concatenate_to_text(text):
    spans = tokenize(text)
    segments = list(split_into_segments(text, spans))
    assert "".join(segment.text for segment in segments) == text
    assert [segment.text for segment in segments if segment.span] == [text[span.start : span.end] for span in spans]


@given(TEXTS, st.integers(1, 4))
def test_context_is_adjacent_to_span(text, max_words):
    for span in tokenize(text):
        before, after = extract_context(text, span, max_words)
        assert text[: span.start].endswith(before.removeprefix("… "))
        assert text[span.end :].startswith(after.removesuffix(" …"))


def test_context_is_truncated_at_word_boundaries():
    text = "واحد اتنين تلاتة جامد اربعة خمسة ستة"
    assert extract_context(text, tokenize(text)[3], 2) == ("… اتنين تلاتة ", " اربعة خمسة …")


@pytest.mark.parametrize(
    "url", [None, "", "javascript:alert(1)", " javascript://http://", "data:text/html,", "//x.org"]
)
def test_only_http_urls_are_web_urls(url):
    assert not is_web_url(url) and is_web_url("HTTPS://x.org/a")
