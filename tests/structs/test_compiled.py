"""numba's cache across upgrades, and its locks across forks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pyro_flowsyntax

CALLER = """
from .compiled import kernel
from .scaled import power

@kernel
def call(exponent):
    return power(exponent)
"""
# Each reload stands for a new process, and spares the test the import of torch and numba.
UPGRADES = """
import importlib, os, pathlib, shutil, sys
import numba

def run():
    for name in [name for name in sys.modules if name.startswith("pyro_flowsyntax.structs")]:
        del sys.modules[name]
    call = importlib.import_module("pyro_flowsyntax.structs.caller_cpu").call
    print(call(3), "cached" if call.stats.cache_hits else "compiled")

def edit(name, old, new):
    path = pathlib.Path("pyro_flowsyntax/structs", name)
    before = path.stat()
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

for folder, base in ("", "2.0"), ("elsewhere", "3.0"):
    numba.config.CACHE_DIR = folder
    run()
    edit("tree.py", "inside", "Inside")
    run()
    edit("scaled.py", f"{base} **", f"{float(base) + 1} **")
    run()
"""
FORK = """
import os, signal, sys, threading, time
import pyro_flowsyntax.structs.eisner

busy = threading.Event()

class ImportWatcher:
    def find_spec(self, name, path, target=None):
        if name == "pyro_flowsyntax.structs.scaled":
            busy.set()

def import_kernels():
    sys.meta_path.insert(0, ImportWatcher())
    import pyro_flowsyntax.structs.eisner_cpu

def compile_slowly():
    from numba.core.compiler_lock import global_compiler_lock
    with global_compiler_lock:
        busy.set()
        time.sleep(0.3)

def use_a_kernel(exponent):
    import numba
    from pyro_flowsyntax.structs.eisner_cpu import power
    print(numba.njit(lambda n: power(n))(exponent), flush=True)

for work in import_kernels, compile_slowly:
    busy.clear()
    worker = threading.Thread(target=work)
    worker.start()
    busy.wait()
    if os.fork() == 0:
        signal.alarm(60)
        thread = threading.Thread(target=use_a_kernel, args=[3])
        thread.start()
        thread.join()
        os._exit(0)
    os.wait()
    worker.join()
thread = threading.Thread(target=use_a_kernel, args=[4])
thread.start()
"""


def test_the_cache_follows_the_content_of_what_a_kernel_calls(tmp_path):
    source = Path(pyro_flowsyntax.__file__).parent
    package = tmp_path / source.name
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "structs" / "caller_cpu.py").write_text(CALLER)
    command = [sys.executable, "-B", "-c", UPGRADES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    beside_the_package = ["8.0 compiled", "8.0 cached", "27.0 compiled"]
    elsewhere = ["27.0 compiled", "27.0 cached", "64.0 compiled"]
    assert done.stdout.splitlines() == beside_the_package + elsewhere, done.stderr
    assert any((tmp_path / "elsewhere").rglob("caller_cpu.*"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_forked_while_another_thread_loads_kernels_can_use_them():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=200)
    assert done.stdout.split() == ["8.0", "8.0", "16.0"], done.stderr
