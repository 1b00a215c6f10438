from benchmarks.scale import read_paths, write_paths
from benchmarks.scale.seeding import seed_database
from benchmarks.scale.system import BenchmarkConfig
from kelma.services.system.status import get_status
from tests.support.queries import list_term_names
from tests.support.recount import assert_counts_match_recount


def test_seeded_database_is_consistent_and_measurable(database, tmp_path):
    seed_database(400)
    assert (get_status().done, get_status().idle) == (400, True)
    assert list_term_names("misspelled")
    figures = [
        figure
        for measure in (read_paths.measure_storage, write_paths.measure_ranking)
        for figure in measure(BenchmarkConfig(tmp_path, 1, 20))
    ]
    assert all(figure.value >= 0 and figure.name in str(figure) for figure in figures)
    assert get_status().done == 420
    assert_counts_match_recount()
