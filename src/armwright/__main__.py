"""`python -m armwright` runs the command line."""

from armwright.cli import main

main()
