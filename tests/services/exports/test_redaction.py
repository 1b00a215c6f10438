"""Phone numbers, profile links, script links, control characters and deleted spellings are never published."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.formats.redaction import anonymize_url, mask_personal_data
from kelma.records import Post
from kelma.services.accounts.management import create_token
from kelma.services.exports.streaming import ExportSelection, export_terms, export_tokens
from kelma.services.posts.editing import delete_post
from kelma.services.reviews.variants import merge_terms
from tests.support.exports import cast_vote, export_bytes, export_entries, export_token_rows
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, update_rankings

TEXT_FORMATS = [
    *((export_terms, name) for name in ("csv", "jsonl", "tbx")),
    *((export_tokens, name) for name in ("jsonl", "conll")),
]
PHONE_HASHTAG = "#كلمني_01012345678_واتس"


@pytest.mark.parametrize(
    "link",
    [
        *("ar-ar.facebook.com/mona", "https://mbasic.facebook.com/mona", "fb.me/mona", "m.me/mona", "telegram.me/mona"),
        *("https://vm.tiktok.com/ZMmona/", "youtube.com/c/mona", "https://eg.linkedin.com/in/mona", "x.com:443/mona"),
        *("snapchat.com/add/mona", "reddit.com/u/mona", "ask.fm/mona", "https://mona.tumblr.com", "mona.bsky.social"),
        *("api.whatsapp.com/send?phone=2010", "tg://resolve?domain=mona", "FACEBOOK.COM?id=mona", "linktr.ee/mona"),
        *("fxtwitter.com/mona/status/1", "vxtwitter.com/mona", "twitter.com#!/mona", "facebook.com\u200f/mona"),
    ],
)
def test_profile_link_is_masked(link):
    assert mask_personal_data(f"تابعني...{link} بكرة") == "تابعني...<URL> بكرة"


@pytest.mark.parametrize(
    "phone",
    ["010/1234/5678", "٠١٠ـ١٢٣٤ـ٥٦٧٨", "010_1234_5678", "010,1234,5678", "0101-23-45-678", "⓪①⓪①②③④⑤⑥⑦⑧", "2345*6789"],
)
def test_phone_spelling_is_masked(phone):
    assert mask_personal_data(f"كلمني {phone} بكرة") == "كلمني <PHONE> بكرة"


@pytest.mark.parametrize(
    "phone",
    [
        "010) - 1234 - 5678",
        "010  -  1234  -  5678",
        "010....1234....5678",
        "+20 (10) - 1234 - 5678",
        "+20,10,1234,5678",
    ],
)
def test_mobile_number_with_long_separators_or_country_code_is_masked(phone):
    assert mask_personal_data(f"كلمني {phone} بكرة") == "كلمني <PHONE> بكرة"


@given(
    st.sampled_from(["0123456789", "٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹", "０１２３４５６７８９"]),
    st.lists(st.integers(0, 9), min_size=9, max_size=9),
    st.lists(st.text(" -./\\_ـ*,،|~·:\n\u200b\ufe0f\u20e3📞", max_size=3), min_size=10, max_size=10),
)
def test_mobile_number_is_masked_with_any_separators(digits, subscriber_digits, separators):
    groups = zip(separators, [1, *subscriber_digits], strict=True)
    phone = digits[0] + "".join(separator + digits[value] for separator, value in groups)
    assert mask_personal_data(f"كلمني {phone} بكرة") == "كلمني <PHONE> بكرة"


@pytest.mark.parametrize(
    "text", ["31/01/2024", "01/01/2024 10:30", "2024/2025", "٢٠٢٤/١/٣١", "01/01/2024 - 05/01/2024", "10,000,000,000"]
)
def test_date_or_amount_is_not_masked(text):
    assert mask_personal_data(text) == text


@pytest.mark.parametrize(
    "link", ["facebook.com/mona", "t.me/mona/12", "linkedin.com/posts/mona_1", "youtube.com/c/mona", "x.com/mona"]
)
def test_post_link_to_a_profile_is_dropped(link):
    assert anonymize_url(f"https://{link}", None) is None


@pytest.mark.parametrize(
    "link", ["www.youtube.com/watch?v=a&lc=b", "bsky.app/profile/did:plc:a/post/1", "instagram.com/p/a"]
)
def test_post_link_with_no_account_is_kept(link):
    assert anonymize_url(f"https://{link}", "mona") == f"https://{link}"


@pytest.mark.parametrize(("export_function", "format"), TEXT_FORMATS)
def test_phone_in_hashtag_is_masked_in_export(reviewer, export_function, format):
    add_labelled_posts(make_posts(PHONE_HASHTAG, 2))
    cast_vote(reviewer, PHONE_HASHTAG, "novel")
    output = export_bytes(format, export_function, every_post=True).decode()
    assert "كلمني" in output and "12345678" not in output


def test_arabic_handle_after_fullwidth_sign_is_masked_in_tokens(database):
    add_labelled_posts(["كلم ＠منى بكرة"])
    assert export_token_rows(every_post=True)[0]["tokens"] == ["كلم", "@USER", "بكرة"]


@pytest.mark.parametrize("authors", [False, True])
def test_script_link_is_in_no_export(database, authors):
    posts = [replace(post, url="javascript:alert(1)") for post in make_posts("زغبوط", 4)]
    add_labelled_posts(posts, evidence={"زغبوط": NOVEL_EVIDENCE})
    for export_function, format in TEXT_FORMATS:
        output = export_bytes(format, export_function, authors=authors).decode()
        assert "زغبوط" in output and "javascript" not in output, format


def test_script_link_is_null_in_the_api(app, database):
    add_labelled_posts([Post("زغبوط", "p", url="javascript:alert(1)")])
    client, headers = app.test_client(), {"Authorization": f"Bearer {create_token('v', 'viewer')}"}
    post = client.get("/api/v1/posts/api/p", headers=headers).json
    (use,) = client.get(f"/api/v1/terms/{get_term_id('زغبوط')}/uses", headers=headers).json["uses"]
    assert (post["url"], use["url"]) == (None, None)


@pytest.mark.parametrize(("export_function", "format"), TEXT_FORMATS)
def test_export_has_no_escape_character(database, export_function, format):
    text = "زغبوط https://example.org/\x1b[2J\x9b2J\x07"
    add_labelled_posts([*make_posts("زغبوط", 3), Post(text, "p", "a\x1b[2J")], evidence={"زغبوط": NOVEL_EVIDENCE})
    output = export_bytes(format, export_function, authors=True, examples=20).decode()
    assert "example.org" in output and not re.search("[\x07\x1b\x9b]", output)


def test_removal_omits_spelling_of_merged_term_whose_posts_were_deleted(stream, reviewer):
    add_labelled_posts(posts := make_posts("قرمشل", 4), evidence={"قرمشل": NOVEL_EVIDENCE})
    since, removed_id = export_terms("jsonl", ExportSelection()).as_of, f"t{get_term_id('قرمشل')}"
    merge_terms(reviewer, get_term_id("قرمشل"), get_term_id("زغبوط"))
    for post in posts:
        delete_post("api", post.id)
    update_rankings()
    (removal,) = (entry for entry in export_entries(where={"changed_since": since}) if entry["id"] == removed_id)
    assert (removal["removed"], removal["term"], removal["headword"]) == (True, "[deleted]", "[deleted]")
