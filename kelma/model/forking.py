"""Make torch usable in a forked process."""

import os

import torch

IMPORTING_PROCESS_ID = os.getpid()


def limit_threads_if_forked() -> None:
    """Use one thread in a forked process, where waiting for the parent's OpenMP threads would never end."""
    if os.getpid() != IMPORTING_PROCESS_ID:
        torch.set_num_threads(1)
