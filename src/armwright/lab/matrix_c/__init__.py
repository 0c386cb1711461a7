"""Matrix/C: C, with MATLAB's matrices. Text is parsed, checked into a tree, and evaluated."""
