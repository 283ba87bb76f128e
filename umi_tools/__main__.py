"""`python -m umi_tools`, which is the `umi` command."""

from .cli import main

main(prog_name="umi")
