"""Traced functions to native code. Knows nothing of robots.

Internal: the other packages build on these names, and users need none of them.

1. Code runs on traced values (`expression`, `arrays`), and fills a `program` with statements.
2. `lowering` turns its CasADi graph into a `graph` of machine operations.
3. `emitter` and `instructions` write those as LLVM's text, or `c_source` writes them as C.
4. `host` compiles the text, `cache` keeps the result, and `kernel` calls it.
"""

__all__: list[str] = []
