"""Building exported C, and calling it."""

import ctypes
import shutil
import subprocess

import pytest

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on the path")


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def shared_library(source):
    library = source.with_suffix(".so")
    subprocess.run(
        [tool("gcc"), *STRICT, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True
    )
    return ctypes.CDLL(str(library))
