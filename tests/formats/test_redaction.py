import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.formats.redaction import anonymize_url, mask_personal_data
from kelma.formats.spreadsheets import escape_formula, unescape_formula
from kelma.formats.token_export import build_corpus_tokens
from kelma.records import Evidence, Thresholds
from kelma.text.tokenization import tokenize
from kelma.words.labels import label_token


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("01012345678", "<PHONE>"),
        ("+20 101 234 5678", "<PHONE>"),
        ("(02) 2345-6789", "<PHONE>"),
        ("٠١٠ ١٢٣٤ ٥٦٧٨", "<PHONE>"),
        ("010.12.34.56.78", "<PHONE>"),
        ("010\u20131234\u202f5678", "<PHONE>"),
        ("@mona_9", "@USER"),
        ("@منى", "@USER"),
        ("@mona.bsky.social", "@USER"),
        ("mona.9@example.org", "<EMAIL>"),
        ("https://twitter.com/mona/status/1", "<URL>"),
        ("t.me/mona", "<URL>"),
    ],
)
def test_personal_data_is_masked(text, expected):
    assert mask_personal_data(f"كلمني {text} بكرة") == f"كلمني {expected} بكرة"


@pytest.mark.parametrize("text", ["2024-01-31", "٣١-٠١-٢٠٢٤", "2011 - 2013", "1,500,000", "10:30", "netflix.com/a"])
def test_dates_prices_and_other_links_are_not_masked(text):
    assert mask_personal_data(text) == text


@given(st.text("هبدو @#a1_.😂\u200d\n\u064e*", max_size=40))
def test_corpus_tokens_cover_all_visible_characters(text):
    tokens = [label_token(text, span, Evidence(), Thresholds()) for span in tokenize(text)]
    for redact in (str, mask_personal_data):
        redacted, corpus_tokens = build_corpus_tokens(text, tokens, redact)
        assert all(redacted[item.start :].startswith(item.text) for item in corpus_tokens)
        invisible = str.maketrans("", "", " \n\u200d")
        assert "".join(item.text for item in corpus_tokens).translate(invisible) == redacted.translate(invisible)
        assert [item.token for item in corpus_tokens if item.token] == tokens


@given(st.text("=+-@'\"; \t\nا1", max_size=8))
def test_formula_escaping_round_trips(cell):
    assert not escape_formula(cell).lstrip().startswith(tuple("=+-@"))
    assert unescape_formula(escape_formula(cell)) == cell


def test_url_with_handle_is_dropped_for_any_author():
    account_links = [
        "tiktok.com/@mona/video/1",
        "bsky.app/profile/mona.bsky.social/post/1",
        "facebook.com/mona/posts/1",
    ]
    assert not any(anonymize_url(f"https://{link}", author) for link in account_links for author in (None, "Mona Ali"))
    assert anonymize_url("https://example.org/%D9%85%D9%86%D9%89/1", "منى") is None
    assert anonymize_url("https://example.org/posts/1", "mona") == "https://example.org/posts/1"
