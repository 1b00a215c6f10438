from datetime import UTC, datetime

import pytest

from kelma.records import Post
from tests.support.post_files import parse_file, parse_posts, parse_texts


@pytest.mark.parametrize(
    "prefix",
    [
        "31/01/2024, 18:30 - ",
        "1/31/24, 6:30\u202fPM - ",
        "2024-01-31, 6:30 p.m. - ",
        "[31.01.24, 18:30:00] ~\u202f",
        "[18:30, 31/01/2024] ",
        "٣١\u200f/١\u200f/٢٠٢٤، ٦:٣٠ م - ",
        "2024/1/31 6:30 م - ",
        "\u200f[31\u200f/1\u200f/2024، 6:30:00 م] ",
    ],
)
def test_every_locale_gives_sender_date_and_text(prefix):
    (post,) = parse_posts("chat.txt", f"{prefix}\u202aاسم أول\u202c: قال: جاي\n\nبكرة\n")
    assert post == Post("قال: جاي\n\nبكرة", post.id, "اسم أول", datetime(2024, 1, 31, 18, 30, tzinfo=UTC), "whatsapp")


@pytest.mark.parametrize(
    ("prefix", "notice"),
    [
        *(
            ("31/01/2024, 18:30 - ", notice)
            for notice in [
                "أضاف اسم أول اسم تاني",
                'اسم أول changed the subject to "رحلة: الصيف"',
                "اسم: <تم استبعاد الوسائط>",
                "اسم: تم حذف هذه الرسالة",
                "اسم: \u200fIMG-1.jpg (الملف مرفق)",
                "اسم: POLL:\nOPTION: السبت (1 vote)",
            ]
        ),
        ("[31/01/2024, 18:30:00] ", "رحلة: \u200eاسم أول added اسم تاني"),
        ("[31/01/2024, 18:30:00] ", "رحلة: \u200fأنشأ اسم أول هذه المجموعة"),
        ("[31/01/2024, 18:30:00] ", "اسم: \u200fلم يتم إدراج الصورة"),
        ("[31/01/2024, 18:30:00] ", "اسم: \u200f<المُرفق: 1.jpg>"),
    ],
)
def test_notice_is_left_out(prefix, notice):
    assert parse_texts("chat.txt", f"{prefix}اسم: قبل\n{prefix}{notice}\n{prefix}اسم: بعد") == ["قبل", "بعد"]


def test_caption_is_kept_without_markers_and_contact_names():
    content = "31/01/2024, 18:30 - a: IMG-1.jpg (file attached)\nبص يا @\u2068اسم أول\u2069 <This message was edited>"
    assert parse_texts("chat.txt", content) == ["بص يا @user"]


def test_only_arabic_locale_settles_date_order():
    assert parse_posts("chat.txt", "1/2/2024، 6:30 م - a: كلام")[0].created_at.month == 2
    assert "--date-order" in parse_file("chat.txt", "1/2/24, 6:30 PM - a: كلام")[1][0]
