"""A thread of its own for blocking work that must not wait in a queue.

`run.io_bound` has a few threads for all pages, and slow work, such as reading meshes, can take them
all. Motors off can't wait for that, and neither can the news that a verdict is out of date.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from nicegui import app

Result = TypeVar("Result")


async def run_in_new_thread(function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function in a new thread. Like `run.io_bound`, it does nothing after Ctrl-C."""
    if app.is_stopping or app.is_stopped:
        raise asyncio.CancelledError
    executor = ThreadPoolExecutor(max_workers=1)
    try:
        return await asyncio.wrap_future(executor.submit(function, *arguments))
    finally:
        executor.shutdown(wait=False)
