"""What pruning removes, and what it keeps."""

from dataclasses import replace

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.ranking.period_totals import FittedSizes, get_period_sizes
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import samples, senses
from kelma.db.tables.terms import phrase_days, phrase_uses, uses, word_days
from kelma.db.tables.trends import trend_state, trends
from kelma.db.terms.trends import count_sense_uses_by_day, count_words_by_day
from kelma.services.alerts.listing import list_alerts
from kelma.services.posts.editing import delete_post, edit_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews.variants import merge_terms
from kelma.services.system.status import get_status
from kelma.services.terms.phrases import track_phrase
from tests.support.exports import cast_vote, export_entries
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, update_rankings
from tests.support.fake_tagger import enable_fake_tagger
from tests.support.queries import get_stored_term, list_term_names, select_column
from tests.support.retention import make_aged_posts, prune_and_rank
from tests.support.senses import add_sense

WORD = "زغبوطش"
OTHER_WORD = "قرنبيطش"
HASHTAG = "#يوم_الغضب"
LASTING_FIELDS = ("uses", "authors", "first_seen", "takeoff_at", "verdict", "word_class", "egyptian_share")


def read_lasting_state(*words):
    with transaction() as db:
        daily_counts = [sorted(db.execute(select(table))) for table in (word_days, phrase_days)]
        fields = [getattr(get_stored_term(word), name) for word in words for name in LASTING_FIELDS]
        return daily_counts, count_words_by_day(db), fields


def make_background(first_age_days):
    """Return one long post for each day from `first_age_days` ago."""
    return [post for age in range(first_age_days, 0, -1) for post in make_aged_posts("في من " * 20, 1, age)]


def test_pruning_removes_rows_and_keeps_counts_and_decisions(first_reviewer):
    post_ids = add_labelled_posts(make_aged_posts(f"{WORD} {HASHTAG}", 4, 50), evidence={WORD: NOVEL_EVIDENCE})
    sense_id = add_sense(get_term_id(WORD), post_ids)
    with transaction() as db:
        db.execute(samples.insert().values(post_id=post_ids[0], position=2, word_id=1, vector=b"vector"))
    cast_vote(first_reviewer, WORD, "novel")
    expected_state = read_lasting_state(WORD, HASHTAG)
    prune_and_rank(post_ids)
    assert not any(map(select_column, (posts.c.id, uses.c.post_id, phrase_uses.c.post_id, samples.c.post_id)))
    assert read_lasting_state(WORD, HASHTAG) == expected_state
    term = get_stored_term(WORD)
    assert (term.pruned_uses, term.window_uses, term.reference_uses, term.queue) == (4, 0, 0, "novel")
    assert select_column(senses.c.first_pruned_at) == [term.first_seen]
    with transaction() as db:
        assert count_sense_uses_by_day(db, [sense_id])[sense_id].total() == 4
    assert [(entry["term"], entry["uses"], entry["examples"]) for entry in export_entries(accepted=True)] == [
        (WORD, 4, [])
    ]


def test_pruned_undecided_term_leaves_queue_and_is_still_found_by_date(database):
    prune_and_rank(add_labelled_posts(make_aged_posts(WORD, 4, 50), evidence={WORD: NOVEL_EVIDENCE}))
    assert list_term_names("novel") == []
    assert list_term_names(word_class="novel", since=get_stored_term(WORD).first_seen.date()) == [WORD]


def test_periods_cover_only_stored_posts(database):
    post_ids = add_labelled_posts([*make_aged_posts(WORD, 12, 9), *make_aged_posts(WORD, 8, 1)])
    prune_and_rank(post_ids[:12])
    with transaction() as db:
        sizes = get_period_sizes(db)
    assert (sizes.stream_posts, sizes.pruned_posts, sizes.reference_posts, sizes.window_posts) == (20, 12, 6, 2)
    assert (get_stored_term(WORD).reference_uses, get_stored_term(WORD).window_uses) == (6, 2)


def test_fitted_models_are_outdated_by_turnover_at_constant_size(database):
    old_ids = add_labelled_posts(make_aged_posts(WORD, 8, 9))
    with transaction() as db:
        sizes = get_period_sizes(db)
    fitted = FittedSizes(sizes.window_words, sizes.reference_words, sizes.pruned_posts)
    add_labelled_posts(make_aged_posts(WORD, 8, 1), ranked=False)
    prune_and_rank(old_ids)
    with transaction() as db:
        new_sizes = get_period_sizes(db)
    assert (new_sizes.window_words, new_sizes.reference_words) == fitted[:2]
    assert (sizes.is_fit_outdated(fitted, 0.2), new_sizes.is_fit_outdated(fitted, 0.2)) == (False, True)
    assert select_column(trend_state.c.fitted_pruned_posts) == [8]


def test_episode_survives_gradual_pruning_and_merge(first_reviewer):
    post_ids = add_labelled_posts([*make_aged_posts(WORD, 16, 10), *make_posts(OTHER_WORD, 1), *make_background(25)])
    episode_query = trends.select().filter_by(scope="episode", direction="rising")
    with transaction() as db:
        (episode,) = db.execute(episode_query)
    for batch in (post_ids[:6], post_ids[6:16]):
        prune_and_rank(batch)
        with transaction() as db:
            assert db.execute(episode_query).all() == [episode]
    merge_terms(first_reviewer, get_term_id(WORD), get_term_id(OTHER_WORD))
    update_rankings()
    term = get_stored_term(OTHER_WORD)
    assert (term.uses, term.first_seen, term.takeoff_at) == (17, episode.turned_at, episode.turned_at)


def test_phrase_tracked_after_pruning_does_not_take_off_at_the_boundary(database):
    phrase = f"{WORD} {OTHER_WORD}"
    old_posts = [replace(post, text=post.text + " في من" * 150) for post in make_aged_posts(WORD, 3, 20)]
    prune_and_rank(add_labelled_posts(old_posts))
    add_labelled_posts([*make_aged_posts(phrase, 8, 3), *make_aged_posts(phrase, 8, 2)], ranked=False)
    term_id = track_phrase(phrase)
    update_rankings()
    with transaction() as db:
        episode_term_ids = db.scalars(select(trends.c.term_id).filter_by(scope="episode")).all()
    assert get_term_id(OTHER_WORD) in episode_term_ids
    assert term_id not in episode_term_ids


def test_pruned_post_is_duplicate_unless_its_text_differs(database):
    first_post, second_post = make_aged_posts(WORD, 2, 50)
    prune_and_rank(add_labelled_posts([first_post, second_post], ranked=False))
    result = ingest_posts([first_post, replace(second_post, text=OTHER_WORD)])
    assert (result.accepted, result.duplicates) == (1, 1)


def test_edit_and_deletion_of_pruned_post_change_no_count(database):
    (post,) = make_aged_posts(WORD, 1, 50)
    prune_and_rank(add_labelled_posts([post], ranked=False))
    assert not edit_post(post.source, post.id, {"text": OTHER_WORD})
    delete_post(post.source, post.id)
    assert get_stored_term(WORD).uses == 1


def test_pruned_posts_do_not_wait_for_tagging(database):
    post_ids = add_labelled_posts(make_posts(WORD, 2), ranked=False)
    enable_fake_tagger()
    prune_and_rank(post_ids[:1])
    assert (get_status().done, get_status().untagged) == (2, 1)


def test_alert_keeps_author_count_and_loses_examples(live_stream):
    live_stream.send_posts(make_posts(WORD, 8))
    (alert,) = list_alerts(5)
    prune_and_rank(select_column(posts.c.id))
    assert alert.authors and list_alerts(5) == [replace(alert, examples=[])]
