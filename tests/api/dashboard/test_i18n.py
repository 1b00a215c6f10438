"""The Arabic catalog and language selection."""

import re

from kelma.api.dashboard.message_catalog import extract_messages, load_arabic_catalog
from kelma.terms.ranking.reasons import REASONS
from kelma.words.labels import FLAG_REASONS

UPDATE_HINT = "Run `python -m kelma.api.dashboard.message_catalog`, and translate what it adds to ar.po."


def get_plural_forms(message):
    """Return the plural forms of `message`, which is a string or a sequence of strings."""
    return message if isinstance(message, tuple | list) else (message,)


def find_placeholders(text):
    """Return the format placeholders and <code> elements in `text`."""
    return set(re.findall(r"%\(\w+\)s|%%?|\{[^}]*\}|<code>.*?</code>", text))


def test_catalog_translates_exactly_the_extracted_messages():
    expected = {message.id for message in extract_messages() if message.id}
    translated = {
        message.id for message in load_arabic_catalog() if message.id and all(get_plural_forms(message.string))
    }
    assert {"Overview", *REASONS.values(), *FLAG_REASONS.values()} <= expected
    assert translated == expected, UPDATE_HINT


def test_translations_are_arabic_and_keep_placeholders():
    for message in list(load_arabic_catalog())[1:]:
        assert not message.fuzzy and all(re.search("[ء-ي]", text) for text in get_plural_forms(message.string)), (
            message.id
        )
        assert find_placeholders(get_plural_forms(message.string)[-1]) == find_placeholders(
            get_plural_forms(message.id)[-1]
        ), message.id
        assert all(
            find_placeholders(text) <= find_placeholders(get_plural_forms(message.id)[-1])
            for text in get_plural_forms(message.string)
        ), message.id


def test_language_cookie_overrides_accept_language(make_client):
    client, headers = make_client(None), {"Accept-Language": "ar-EG,en;q=0.5"}
    assert 'lang="ar" dir="rtl"' in client.http.get("/login", headers=headers).text
    client.post("/preferences", language="en")
    assert 'lang="en" dir="ltr"' in client.http.get("/login", headers=headers).text
