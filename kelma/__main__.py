"""Run the `kelma` command as `python -m kelma`."""

from kelma.cli import main

main()
