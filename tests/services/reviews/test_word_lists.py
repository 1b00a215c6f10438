import csv
import io

import pytest
from click.testing import CliRunner
from sqlalchemy import func, select

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.posts.annotations import store_annotations
from kelma.db.posts.tokens import read_tokens
from kelma.db.tables.reviews import history
from kelma.errors import KelmaError
from kelma.formats.lexicon import read_lexicon, read_word_list
from kelma.records import Decision, Post
from kelma.services.accounts.management import add_user, ensure_command_line_account
from kelma.services.reviews.decisions import undo_change
from kelma.services.reviews.entries import update_entry
from kelma.services.reviews.word_lists import import_terms
from tests.support.exports import add_new_sense, cast_vote, export_bytes, export_entries
from tests.support.factories import add_labelled_posts, get_term_id, make_posts
from tests.support.post_files import make_csv, make_memory_file


def import_word_list(content, name="list.csv", **options):
    return import_terms(ensure_command_line_account(), read_word_list(make_memory_file(name, content), **options))


def count_history_events():
    with transaction() as db:
        return db.scalar(select(func.count()).select_from(history))


def edit_export_row(content, term, **cells):
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    return make_csv([rows[0], *((row | cells if row["term"] == term else row).values() for row in rows)], ";")


def get_entry_fields(word, *names):
    (matching_entry,) = export_entries(where={"search": word})
    return tuple(matching_entry[name] for name in names)


@pytest.fixture
def reviewed_term(stream, reviewer):
    cast_vote(reviewer, "زغبوط", "novel", note="من الألعاب")
    update_entry(reviewer, get_term_id("زغبوط"), {"definition": "=فوضى;-\nولخبطة", "gloss": "12"})


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_unedited_export_changes_nothing(reviewed_term, reviewer, format):
    post_ids = add_labelled_posts(make_posts("سحلة", 2))
    cast_vote(reviewer, "سحلة", "new_meaning", add_new_sense("سحلة", post_ids))
    content = export_bytes(format)
    for later_change in (lambda: None, lambda: undo_change(reviewer), lambda: cast_vote(reviewer, "زغبوط", "noise")):
        later_change()
        event_count = count_history_events()
        result = import_word_list(content, f"terms.{format}")
        assert (result.row_count, result.problems, count_history_events()) == (3, [], event_count)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"verdict": "Name"}, ("name", None, None)),
        ({"label": "novel"}, ("novel", None, None)),
        ({"labelled_by": "reviewer"}, ("misspelled", "مشروع", "model")),
        ({"correction": "مشاريع"}, ("misspelled", "مشاريع", "reviewer")),
        ({"label": "Misspelled "}, (None, "مشروع", "model")),
        ({"gloss": "project"}, (None, "مشروع", "model")),
    ],
)
def test_edit_of_model_labelled_row_becomes_decision(stream, cells, expected):
    assert import_word_list(edit_export_row(export_bytes("csv"), "مشتروع", **cells)).problems == []
    assert get_entry_fields("مشتروع", "verdict", "correction", "corrected_by") == expected
    assert get_entry_fields("زغبوط", "verdict") == (None,)


def test_edit_overrides_majority_and_keeps_later_changes_to_other_fields(reviewed_term, reviewer):
    cast_vote(add_user("second", "reviewer", None), "زغبوط", "novel")
    content = edit_export_row(export_bytes("csv"), "زغبوط", verdict="noise", gloss="")
    update_entry(reviewer, get_term_id("زغبوط"), {"definition": "أحدث"})
    results = [import_word_list(content) for _ in range(2)]
    assert [(result.decision_count, result.entry_count) for result in results] == [(1, 1), (0, 0)]
    assert get_entry_fields("زغبوط", "verdict", "gloss", "definition") == ("noise", None, "أحدث")


def test_export_transfers_reviews_to_new_database(reviewed_term, reset_services):
    content = export_bytes("xlsx")
    reset_services()
    assert import_word_list(content, "terms.xlsx").problems == []
    (entry,) = export_entries()
    assert (entry["verdict"], set(entry["variants"])) == ("novel", {"زغبوط", "الزغبوط"})
    assert (entry["definition"], get_term_id("مشتروع")) == ("=فوضى;-\nولخبطة", None)


def test_word_list_decides_unseen_words(database):
    rows = [
        ["الكلمة", "الحكم", "التصحيح", "الصيغ"],
        ["هَبْد", "كلمة جديدة", "", "هبدة، هبيد"],
        ["مشتروع", "", "مشروع", ""],
    ]
    assert import_word_list(make_csv(rows).encode("cp1256")).decision_count == 2
    (post_id,) = add_labelled_posts(["هبيد مشتروع"])
    with transaction() as db:
        tokens = [stored_token.token for stored_token in read_tokens(db, [post_id])[post_id]]
    assert [(token.label, token.correction) for token in tokens] == [("novel", None), ("misspelled", "مشروع")]


def test_invalid_row_is_reported_and_other_rows_are_applied(database):
    result = import_word_list("word,verdict\nهبد,novel\nسحلة,maybe\n123,novel\nفشخ,\nهبد,noise\nجامد,normal")
    assert [problem.location for problem in result.problems] == ["line 3", "line 4", "line 5", "line 6"]
    assert {entry["term"]: entry["verdict"] for entry in export_entries()} == {"هبد": "novel", "جامد": "normal"}


def test_command_imports_plain_list_with_verdict_option(database):
    result = CliRunner().invoke(main, ["import", "terms", "-", "--verdict", "name"], input="منى\n#يوم_حلو\nابو تريكة\n")
    assert result.exit_code == 0 and "3 read: 3 decided" in result.stderr


def test_lexicon_has_every_variant_of_decided_term(reviewed_term, tmp_path):
    (path := tmp_path / "terms.csv").write_bytes(export_bytes("csv"))
    assert read_lexicon(path) == dict.fromkeys(["زغبوط", "الزغبوط"], Decision("novel"))


def test_lexicon_error_names_invalid_line(tmp_path):
    (path := tmp_path / "terms.csv").write_text("term,verdict\nهبد,maybe")
    with pytest.raises(KelmaError, match="line 2"):
        read_lexicon(path)


def test_detector_with_exported_lexicon_matches_stored_labels(reviewer, tiny_model, tmp_path):
    from kelma import Detector
    from kelma.db.posts.labelling_queue import claim_posts
    from kelma.services.posts.ingest import ingest_posts
    from kelma.workers.tasks.label_posts import build_annotations

    texts = ["الواد ده زغبوط اوي", "خلصنا مشتروع التخرج", "الاكل جامد والجو حلو", "هو جامد في الكورة", "انا جامد"]
    later_texts = ["والزغبوط ده جامد جدا"]
    detector = Detector(tiny_model, baseline=texts[2:])

    def ingest_and_label(batch, first_id):
        post_ids = range(first_id, first_id + ingest_posts([Post(text) for text in batch]).accepted)
        with transaction() as db:
            claim = claim_posts(db, list(post_ids))
            examined = detector.examine([post.text for post in claim.posts], "full")
            annotations = [
                build_annotations(post.id, post.text, item) for post, item in zip(claim.posts, examined, strict=True)
            ]
            store_annotations(db, claim.token, annotations, detector.get_headword, 0, "full")
        return post_ids

    post_ids = [*ingest_and_label(texts, 1)]
    for word, verdict in (("زغبوط", "name"), ("حلو", "novel"), ("جامد", "new_meaning"), ("التخرج", "misspelled")):
        cast_vote(reviewer, word, verdict)
    cast_vote(reviewer, "مشتروع", "misspelled", correction="مشروع")
    (path := tmp_path / "terms.xlsx").write_bytes(export_bytes("xlsx"))
    post_ids += ingest_and_label(later_texts, len(texts) + 1)
    with transaction() as db:
        stored_tokens = [[item.token for item in tokens] for tokens in read_tokens(db, post_ids).values()]
    standalone_detector = Detector(
        tiny_model, baseline=texts[2:], calibration=detector.calibration, decisions=read_lexicon(path)
    )

    def get_labels(posts):
        return [(token.word, token.label, token.correction, token.reviewed) for tokens in posts for token in tokens]

    assert get_labels(standalone_detector.analyze(texts + later_texts)) == get_labels(stored_tokens)
    assert sum(reviewed for *_, reviewed in get_labels(stored_tokens)) >= 4
