"""`python -m perfmodels` is `perfmodel`."""

from perfmodels.cli.main import main

main(prog_name="perfmodel")
