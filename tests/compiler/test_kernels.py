import logging
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from armwright.compiler import cache, emitter, host
from armwright.compiler.kernel import WIDTHS, Kernel
from armwright.compiler.program import Program, lookup


def collatz_program():
    """Each run loops a different number of times, around a loop of fixed length."""
    program = Program()

    def step(state):
        n = np.where(state["n"] % 2 == 0, state["n"] / 2, 3 * state["n"] + 1)
        return {"n": n, "count": program.repeat(3, lambda c: c + 1, state["count"])}, n == 1

    program.output(program.until(step, {"n": program.input(), "count": 0.0})["count"] / 3)
    return program


def collatz(n):
    n = n // 2 if n % 2 == 0 else 3 * n + 1
    return 1 if n == 1 else 1 + collatz(n)


@pytest.mark.parametrize("lanes", WIDTHS)
@pytest.mark.parametrize(("rows", "jobs"), [(0, 2), (1, 0), (7, 1), (203, 3)])
def test_lanes_and_threads_finish_independently(lanes, rows, jobs):
    (counts,) = Kernel(collatz_program(), lanes).run_batch([np.arange(rows) + 2.0], rows, jobs)
    assert counts.tolist() == [collatz(n + 2) for n in range(rows)]


def test_delay_record_and_callback():
    program = Program()
    first = program.input(1)

    def step(k):
        program.record(program.delay(program.call([k], 1), 2, first))
        return k + 1, k >= 4

    program.output(program.until(step, 0.0))
    kernel = Kernel(program)
    count, rows = kernel.run_packed(kernel.pack([np.array([-1.0])], 5), [lambda k: 10 * k])
    assert (count.tolist(), rows.ravel().tolist()) == ([5], [-1, -1, 0, 10, 20])
    with pytest.raises(ValueError, match="more rows"):
        kernel.run_packed(kernel.pack([np.array([-1.0])], 2), [lambda k: k])
    with pytest.raises(ZeroDivisionError):
        kernel.run_packed(kernel.pack([np.array([-1.0])], 5), [lambda k: 1 / 0])


@pytest.mark.parametrize("lanes", WIDTHS)
def test_a_lookup_never_leaves_its_table(lanes):
    table, rows = np.arange(44.0).reshape(4, 11), np.array([2, 0, -5, 3, 1e300, np.nan, 1])
    with Program() as program:
        program.output(lookup(table, program.input()))
        (found,) = Kernel(program, lanes).run_batch([rows], len(rows))
    np.testing.assert_array_equal(found, table[[2, 0, 0, 3, 3, 0, 1]])
    np.testing.assert_array_equal(found, lookup(table, rows))


def test_inputs_of_the_wrong_shape_never_reach_native_code():
    with pytest.raises(ValueError, match="shape"):
        Kernel(collatz_program()).run_batch([np.ones(3)], 4)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_run_that_would_never_end():
    kernel = Kernel(collatz_program())
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        kernel.run_batch([np.zeros(4)], 4, 2)


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "lanes"),
    [
        ("x86_64-unknown-linux-gnu", "x86-64", "+sse2", 2),
        ("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2,+fma,-avx512f", 4),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx512f", 8),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", 2),
    ],
)
def test_other_processors_get_their_own_vectors(triple, cpu, features, lanes):
    host.llvm.initialize_all_targets()
    host.llvm.initialize_all_asmprinters()
    target, program = host.Processor(triple, cpu, features), Program()
    program.output(np.sin(program.input()))
    module = host.llvm.parse_assembly(emitter.emit(program, target.lanes))
    register = {8: "zmm", 4: "ymm", 2: ".2d" if "aarch64" in triple else "mulpd"}[lanes]
    assert target.lanes == lanes
    assert register in target.machine().emit_assembly(module)


SCRIPT = """
import logging, armwright as aw
logging.basicConfig(level=logging.INFO)
controller = aw.Controller(aw.FeedforwardPID, {{"omega": {omega}}}, payload={payload})
move = aw.Move([0, 0], [1, {omega} / 30], {omega} / 30)
print(aw.simulate(aw.load_arm("two-link"), move, controller, plant=aw.Plant({payload})).q[-1, 0])
"""


def test_a_second_process_compiles_nothing_even_with_new_values(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMWRIGHT_CACHE", str(tmp_path))
    first, second = (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
        for script in (SCRIPT.format(omega=30, payload=0), SCRIPT.format(omega=35, payload=0.4))
    )
    assert "compiling" in first.stderr
    assert "compiling" not in second.stderr
    assert float(second.stdout) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\xff"])
def test_a_damaged_entry_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("ARMWRIGHT_CACHE", str(tmp_path))
    source = emitter.emit(collatz_program(), 1)
    code = cache.object_code(source, host.processor())
    (entry,) = tmp_path.iterdir()
    sound = entry.read_bytes()
    entry.write_bytes(damage(sound))
    assert cache.object_code(source, host.processor()) == code
    assert entry.read_bytes() == sound


def test_another_processor_has_its_own_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMWRIGHT_CACHE", str(tmp_path))
    for target in (host.processor(), replace(host.processor(), name="generic")):
        cache.object_code(emitter.emit(collatz_program(), 1), target)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_cache_that_cannot_be_written_only_warns(write, monkeypatch, caplog):
    monkeypatch.setenv("ARMWRIGHT_CACHE", str(write("a file", "") / "below"))
    with caplog.at_level(logging.WARNING):
        assert cache.object_code(emitter.emit(collatz_program(), 1), host.processor())
    assert "ARMWRIGHT_CACHE" in caplog.text


@pytest.mark.parametrize("lanes", WIDTHS)
def test_a_conditional_block_changes_only_the_runs_that_need_it(lanes):
    with Program() as program:
        x = program.input()

        def step(state):
            i, total = state
            total = program.when(i < x, lambda t: program.repeat(2, lambda u: u + i, t), total)
            program.output_row(i, [i * x, total, 7.0], rows=4)
            return i + 1, total

        program.output(program.repeat(4, step, (0.0, 0.0))[1])
        kernel = Kernel(program, lanes)
    values = np.array([0.0, 4.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 1.0, 9.0])
    table, total = kernel.run_batch([values], len(values))
    i = np.arange(4)
    totals = np.cumsum(2 * i * (i < values[:, None]), axis=1)
    assert np.array_equal(table, np.stack([np.outer(values, i), totals, 7 + 0 * totals], axis=2))
    assert np.array_equal(total, totals[:, -1])


def test_a_conditional_block_is_skipped_if_no_run_needs_it():
    with Program() as program:
        x = program.input(1)
        program.output(program.when(x[0] > 0, lambda value: program.call(value, 1), x))
        kernel = Kernel(program)
    calls = []

    def double(value):
        calls.append(value[0])
        return 2 * value

    assert [kernel.run([np.array([x])], [double])[0][0] for x in (-1.0, 3.0)] == [-1.0, 6.0]
    assert calls == [3.0]
