"""Parquet, tar, bzip2 and xz."""

import bz2
import io
import lzma
import tarfile
from datetime import UTC, datetime

import pyarrow
import pytest
from pyarrow import parquet

from kelma.formats.posts import ReadOptions, read_posts
from kelma.formats.rewriting.changes import iter_text_rows
from kelma.formats.rewriting.parquet import rewrite_parquet
from kelma.words.edits import CorrectedText
from tests.support.post_files import IDS, TEXTS, make_memory_file, make_zip, parse_file, parse_posts, parse_texts

LINES = "\n".join(TEXTS).encode()


def make_tar(members, mode="w", **options):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=mode, **options) as archive:
        link = tarfile.TarInfo("link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, next(iter(members))
        archive.addfile(link)
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return output.getvalue()


def make_parquet(**columns):
    output = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), output)
    return output.getvalue()


CONTAINERS = {
    "p.txt.bz2": bz2.compress(LINES),
    "p.txt.xz": lzma.compress(LINES, preset=0),
    "p.tar": make_tar({"./a/p.txt": LINES, "a/._p.txt": b"\0", "a/README.txt": "عن الملف".encode()}),
    "p.tgz": make_tar({"p.txt.bz2": bz2.compress(LINES)}, "w:gz", format=tarfile.GNU_FORMAT),
    "p.parquet": make_parquet(label=[0, 1, 0], said=TEXTS),
    "p.zip": make_zip({"train.parquet": make_parquet(record=[{"text": text} for text in TEXTS])}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_gives_its_posts(name):
    assert parse_texts(name, CONTAINERS[name]) == TEXTS


@pytest.mark.parametrize("name", ["p.txt.bz2", "p.txt.xz", "p.tgz", "p.parquet"])
def test_truncated_container_is_reported(name):
    assert "corrupt or truncated" in parse_file(name, CONTAINERS[name][:-30])[1][-1]


def test_parquet_timestamp_may_have_nanoseconds():
    dates = pyarrow.array([1706725800_000000001], pyarrow.timestamp("ns", "Africa/Cairo"))
    (post,) = parse_posts("p.parquet", make_parquet(text=TEXTS[:1], date=dates))
    assert post.created_at == datetime(2024, 1, 31, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "columns",
    [
        {"0": ["عنوان الملف", None, "id", *IDS], "1": [None, None, "النص", *TEXTS]},
        {"Tweets": ["id", *IDS], "Unnamed: 1": ["text", *TEXTS], "__index_level_0__": [1, 2, 3, 4]},
        {"تقرير الشهر": ["id", *IDS], "Unnamed: 1": ["said", *TEXTS]},
        {"Unnamed: 0": [0, 1, 2], "id": IDS, "said": TEXTS},
        {"id": IDS, "text": [f"<b>{text}</b>" for text in TEXTS]},
    ],
    ids=["title in a row", "title as a name", "unknown header", "index column", "markup"],
)
def test_flat_parquet_is_read_as_table(columns):
    posts = parse_posts("p.parquet", make_parquet(**columns))
    assert [(post.id, post.text) for post in posts] == list(zip(IDS, TEXTS, strict=True))


def test_parquet_with_title_is_rewritten_in_stored_column():
    columns = {"Posts": ["id", "1"], "Unnamed: 1": ["text", TEXTS[0]]}
    file, output = make_memory_file("p.parquet", make_parquet(**columns)), io.BytesIO()
    (row,) = iter_text_rows(file, ReadOptions(), print, print)
    row.changes = {("text",): CorrectedText(TEXTS[1], [])}
    rewrite_parquet(file, [row], output)
    assert parquet.read_table(output).to_pydict() == columns | {"Unnamed: 1": ["text", TEXTS[1]]}


def test_empty_bzip2_is_reported_as_empty():
    assert parse_file("p.csv.bz2", bz2.compress(b"")) == ([], ["p.csv.bz2: It is empty."])


OVERSIZED = {
    "p.txt.bz2": (lambda: bz2.compress(b" " * 2**18), "unpacks to over"),
    "p.txt.xz": (lambda: lzma.compress(b" " * 2**18, preset=0), "unpacks to over"),
    "p.tar.gz": (lambda: make_tar({"p.txt": b" " * 2**18}, "w:gz"), "unpacks to over"),
    "repeated.parquet": (lambda: make_parquet(text=["ا" * 1000] * 200), "unpacks to over"),
    "nested.tar": (lambda: make_tar({"a.tar": make_tar({"b.tgz": CONTAINERS["p.tgz"]})}), "nested over 3 deep"),
    "long name.tar": (lambda: make_tar({"a" * 10_000 + ".txt": LINES}), "header too large"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_container_limits_hold(name):
    build_content, cause = OVERSIZED[name]
    *_, problem = read_posts(make_memory_file(name, build_content(), max_bytes=2**17), ReadOptions())
    assert problem.location is None and cause in problem.message
