"""The entry point for `python -m kelma.cli`, with which kelma starts its child processes."""

from kelma.cli import main

main(prog_name="kelma")
