"""torch reports a GPU as available even if it has no kernel for it. Here the reported GPU fails on any use."""

import contextlib
import os

import pytest

from tests.support.fork_server import PRELOAD_MODEL_MODULES, ForkServer

SIMULATE_GPU = """
import pathlib, sys, torch
torch.cuda.is_available = lambda: True
torch.cuda.is_current_stream_capturing = lambda: False  # The driver answers this without a kernel.
"""
LABEL_POST = """
from kelma import Detector
print(len(Detector(sys.argv[1]).analyze(["صباح الخير"])[0]))
"""
TRAIN_TAGGER = """
from kelma.taggers.finetune import Options, train_tagger
from tests.support.tiny_encoders import make_cue_examples
options = Options(model=sys.argv[1], epochs=1)
tagger = train_tagger(make_cue_examples(30), options, lambda *_: None, pathlib.Path(sys.argv[2])).tagger
print(len(tagger.predict_probabilities(["صباح", "الخير"])))
"""


@pytest.fixture(scope="module")
def fork_server():
    with contextlib.closing(ForkServer(PRELOAD_MODEL_MODULES)) as server:
        yield server


@pytest.mark.parametrize("script", [LABEL_POST, TRAIN_TAGGER], ids=["detector", "tagger"])
def test_unusable_gpu_falls_back_to_the_cpu_with_one_warning(fork_server, tiny_model, tmp_path, script):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = fork_server.run_script(SIMULATE_GPU + script, tiny_model, tmp_path, environment=environment)
    assert (result.stdout, result.stderr.count("kelma uses the CPU")) == ("2\n", 1), result.stderr
