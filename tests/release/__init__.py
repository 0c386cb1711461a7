"""Records of what each release promised, and the comparison of today's code with them."""
