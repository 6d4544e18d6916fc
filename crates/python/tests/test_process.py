"""The GIL, Ctrl-C, progress, and the end of a process."""

import functools
import os
import pty
import signal
import subprocess
import sys
import termios
import threading

import hmcc
import pytest

# It prints as it samples, and never ends.
ENDLESS = """parameters { real x; } model { x ~ normal(0, 1); }
generated quantities { if (uniform_rng(0, 1) < 0.001) print("sampling"); }"""


def start(tmp_path, *words, **streams):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    # A shell's background job ignores Ctrl-C, and so would its children.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, *words]
    return subprocess.Popen(command, env=environment, text=True, preexec_fn=heed, **streams)


def interrupted(tmp_path, *words):
    """The exit status and the output of a process that gets Ctrl-C once its model has printed."""
    with start(tmp_path, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr.readline() == "sampling\n"
            process.send_signal(signal.SIGINT)
            out, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, out


@pytest.mark.parametrize(
    ("call", "kept"),
    [
        ("hmcc.Model(source).sample(draws=10**9)", "stop.fit['x'].size > 0"),
        ("hmcc.Model(source).sample(draws=10**9, apart=True)", "stop.fit is None"),
        ("hmcc.sample_many(source, [{}] * 5, draws=10**9)", "stop.fits == [None] * 5"),
    ],
)
def test_ctrl_c_stops_sampling_and_leaves_no_folder(tmp_path, call, kept):
    script = f"""import hmcc
source = {ENDLESS!r}
try:
    {call}
except KeyboardInterrupt as stop:
    print({kept})"""
    assert interrupted(tmp_path, "-c", script) == (0, "True\n")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_stops_compiling(tmp_path):
    source = """transformed data { real x = 0; print("sampling");
    for (i in 1:1000000) for (j in 1:1000000) x += 1; }"""
    # Under the usual limit the loop would be refused at once, and the signal might come too late.
    script = f"import hmcc; hmcc.Model({source!r}, step_limit=10**14)"
    status, _ = interrupted(tmp_path, "-c", script)
    assert status == -signal.SIGINT


def test_the_command_keeps_its_exit_statuses(tmp_path):
    (tmp_path / "m.hmc").write_text(ENDLESS)
    words = ["-m", "hmcc", "run", tmp_path / "m.hmc", "--output", tmp_path / "run", "--draws"]
    assert interrupted(tmp_path, *words, "1000000000")[0] == 130
    assert start(tmp_path, *words, "many").wait() == 2


def test_other_threads_run_during_sampling():
    """The model prints while it samples, and another thread answers by stopping it."""
    printed, answered = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: printed.wait(60) and answered.set())

    class Listener:
        def write(self, _):
            printed.set()
            if answered.is_set():
                raise InterruptedError

    other.start()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(sys, "stderr", Listener())
        hmcc.Model(ENDLESS).sample(draws=10**9, progress=False, time_limit=60)
    other.join()


def test_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    source = ENDLESS.partition("generated")[0]
    script = f"import hmcc; hmcc.Model({source!r}).sample(draws=10**9, thin=1000, time_limit=60)"
    with start(tmp_path, "-c", script, stderr=theirs) as process, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        try:
            shown = b""
            while b"/4000000000" not in shown:
                shown += terminal.read(1000)
        finally:
            process.kill()
    assert b"sampling:" in shown


def test_a_forked_child_leaves_its_parents_fit(tmp_path):
    script = """import hmcc, os, sys
fit = hmcc.Model("parameters { real x; } model { x ~ normal(0, 1); }").sample(seed=1)
if os.fork() == 0:
    sys.exit()
os.wait()
assert fit["x"].size == 4000"""
    assert start(tmp_path, "-c", script).wait() == 0
    assert not list(tmp_path.iterdir())
