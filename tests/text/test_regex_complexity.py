"""Every regular expression in the package takes time linear in the length of its input."""

import ast
import collections
import functools
import importlib.util
import inspect
import pkgutil
import random
import re
import time
from dataclasses import is_dataclass
from pathlib import Path

import pytest
import regex

import kelma
from kelma.formats.columns import normalize_text
from kelma.text.context_window import WordSequence
from kelma.text.tokenization import tokenize

METHODS = {"match", "fullmatch", "search", "finditer", "findall", "split", "sub", "subn"}
FRAGMENTS = ["ا", "ه", "a", "1", " ", "\n", ".", "-", "_", "/", "'", '"', "#", "@", "…", "\u064e", "\u0640", "\u200c"]
RANDOM_INPUT_COUNT = 100
SCREENING_LENGTH = 1024
MAX_LENGTH = 65_536
SCREENING_SECONDS = 0.0005
SIGNIFICANT_SECONDS = 0.03
LINEAR_GROWTH = 5
MAX_GROWTH = 9  # for four times the length, where linear is 4 and quadratic is 16


def find_nested_patterns(value, depth=4):
    if isinstance(value, re.Pattern | regex.Pattern):
        yield value
    elif depth and isinstance(value, dict):
        yield from find_nested_patterns(list(value.values()), depth)
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from find_nested_patterns(item, depth - 1)
    elif depth and is_dataclass(value) and not isinstance(value, type):
        yield from find_nested_patterns([item for _, item in inspect.getmembers(value)], depth)


def find_pattern_uses(module):
    """Yield (pattern, method) for the module's constants, cached tables and inline calls. None is an unknown method."""
    namespace, table_patterns = vars(module), []
    for value in list(namespace.values()):
        if hasattr(type(value), "cache_info") and not inspect.signature(value).parameters:
            value = value() if ".compile(" in inspect.getsource(value) else None
        patterns = list(find_nested_patterns(value))
        table_patterns += [pattern for pattern in patterns if pattern is not value]
        yield from ((pattern, None) for pattern in patterns)
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re" | "regex" as engine), method), [source, *_]) if method in METHODS:
                # A local variable in a pattern is a repetition count.
                names = collections.ChainMap(namespace, collections.defaultdict(lambda: 10))
                if not isinstance(expression := eval(ast.unparse(source), {}, names), int):  # not a local pattern
                    yield namespace[engine].compile(expression), method
            case ast.Attribute(ast.Name("pattern"), method) if method in METHODS:
                yield from ((pattern, method) for pattern in table_patterns)
            case ast.Attribute(ast.Name(name), method) if method in METHODS:
                yield from ((pattern, method) for pattern in find_nested_patterns(namespace.get(name), depth=0))


@functools.cache
def discover_patterns():
    """Return the methods that each pattern is used with, and a module that uses it."""
    methods, module_names = collections.defaultdict(set), {}
    for _, name, _ in pkgutil.walk_packages(kelma.__path__, "kelma."):
        if name.startswith("kelma.migrations") or name.endswith("__main__"):
            continue
        source = Path(importlib.util.find_spec(name).origin).read_text("utf-8")
        if not re.search(r"import re\b|import regex|from kelma\.(text|formats)", source):
            continue
        for pattern, method in find_pattern_uses(importlib.import_module(name)):
            methods[pattern] |= {method} - {None}
            module_names.setdefault(pattern, name)
    return {pattern: (module_names[pattern], used or {"search"}) for pattern, used in methods.items()}


def generate_inputs(source):
    """Yield seeded (prefix, repeated unit, suffix) triples, made of the literals in the pattern's `source`."""
    source = re.sub(r"\\[pP]\{.*?\}|\?P<\w+>|\\u\w{4}|\\[a-zA-Z]|\\", "", source)
    literals = sorted({*re.findall(r"[\w:/.]{2,12}", source), *source})
    rng = random.Random(0)
    for unit in FRAGMENTS + literals:
        yield "", unit, "\0"
        yield rng.choice(literals or FRAGMENTS), unit, "\0"
    for _ in range(RANDOM_INPUT_COUNT):
        alphabet = rng.choices(FRAGMENTS, k=2) + rng.choices(literals or FRAGMENTS, k=3)
        yield tuple("".join(rng.choices(alphabet, k=rng.randint(*counts))) for counts in ((0, 2), (1, 3), (0, 2)))


def measure_cpu_seconds(function, text, repetitions=1):
    durations = []
    for _ in range(repetitions):
        start = time.thread_time()
        function(text)
        durations.append(time.thread_time() - start)
    return min(durations)


def is_superlinear(function, prefix, unit, suffix):
    def measure_length(length, repetitions=1):
        return measure_cpu_seconds(function, prefix + unit * (length // len(unit)) + suffix, repetitions)

    length, previous_seconds = 16, 0
    while (seconds := measure_length(length)) < SIGNIFICANT_SECONDS:
        if length >= MAX_LENGTH or (length >= SCREENING_LENGTH and seconds < SCREENING_SECONDS):
            return False
        if length > SCREENING_LENGTH and seconds < LINEAR_GROWTH * previous_seconds:
            return False
        length, previous_seconds = length * 4, seconds
    # Require three measurements, so that noise from other processes causes no false positive.
    return all(measure_length(length, 2) > MAX_GROWTH * measure_length(length // 4, 2) for _ in range(3))


def bind_method(pattern, method):
    def apply_pattern(text):
        subject = text.encode() if isinstance(pattern.pattern, bytes) else text
        return getattr(pattern, method if method in ("match", "fullmatch", "search") else "findall")(subject)

    return apply_pattern


def find_superlinear_input(pattern, method):
    function = bind_method(pattern, method)
    return next((parts for parts in generate_inputs(str(pattern.pattern)) if is_superlinear(function, *parts)), None)


def test_discovery_finds_constants_inline_patterns_and_tables():
    module_names = {module_name for module_name, _ in discover_patterns().values()}
    assert {
        "kelma.text.tokenization",
        "kelma.formats.columns",
        "kelma.words.spelling_variants",
        "kelma.text.dialect",
    } <= module_names


def test_quadratic_pattern_is_detected():
    assert find_superlinear_input(re.compile(r"\s*x"), "search")


@pytest.mark.slow
def test_every_pattern_takes_linear_time():
    failures = [
        f"{module_name}: {method} of {pattern.pattern[:70]!r} on {parts}"
        for pattern, (module_name, methods) in discover_patterns().items()
        for method in sorted(methods)
        if (parts := find_superlinear_input(pattern, method))
    ]
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("function", [tokenize, WordSequence.from_text, normalize_text])
@pytest.mark.parametrize("unit", ["#ا…", "#ا… ", "#ا... ", "ا\u200c", "ا.", "\u0651\u064e", "ا*", "a.", "ااابب"])
def test_text_processing_takes_linear_time(function, unit):
    assert not is_superlinear(function, "ا", unit, " x")
