"""Matrix/C: C, with MATLAB's matrices.

`syntax` parses a program's text, `checker` turns the parse tree into the typed `tree`, and
`evaluator` runs that.
"""
