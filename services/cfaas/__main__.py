"""`python -m cfaas`."""

from cfaas.cli import main

main()
