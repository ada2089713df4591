"""`python -m eyrie` is the `eyrie` command."""

from ._command import main

main()
