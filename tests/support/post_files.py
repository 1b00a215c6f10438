"""Helpers that build files in each input format, and parse posts from them."""

import csv
import io
import json
import zipfile

import openpyxl

from kelma.formats.archives import InputFile
from kelma.formats.posts import ReadOptions
from kelma.records import Post
from kelma.services.posts.import_parser import ImportCounts, iter_arabic_posts, preview_file

TEXTS = ["الواد ده جامد اوي", 'قال "تمام", ومشي; عادي & خلاص', "الريفيوهات كلها هبد"]
IDS = [str(1860000000000000001 + index) for index in range(3)]


def make_memory_file(name, content, max_bytes=2**26):
    data = content if isinstance(content, bytes) else content.encode()
    return InputFile(name, lambda: io.BytesIO(data), max_bytes)


def parse_file(name, content, **options):
    """Return the posts in `content`, and the formatted problems."""
    items = list(iter_arabic_posts([make_memory_file(name, content)], ReadOptions(**options), ImportCounts()))
    posts = [item for item in items if isinstance(item, Post)]
    return posts, [str(item) for item in items if not isinstance(item, Post)]


def parse_posts(name, content, **options):
    posts, problems = parse_file(name, content, **options)
    assert problems == []
    return posts


def get_notes(name, content, **options):
    return " ".join(preview_file(make_memory_file(name, content), ReadOptions(**options)).notes)


def parse_texts(name, content, **options):
    return [post.text for post in parse_posts(name, content, **options)]


def make_csv(rows, delimiter=","):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue()


def make_json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def make_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def make_workbook(**sheets):
    workbook, output = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(output)
    return output.getvalue()
