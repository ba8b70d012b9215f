import os
import subprocess
import sys

KERNEL = "from carla_ast.support.compiled import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"


def test_a_kernel_is_cached_until_one_that_it_calls_is_edited(tmp_path):
    def start():
        code = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=environment, text=True).split()

    (tmp_path / "outer.py").write_text(KERNEL.format(imports="from inner import inner", name="outer", value="inner()"))
    (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", value=1))
    assert [start(), start()] == [["1", "0"], ["1", "1"]]
    (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", value=2))
    assert start() == ["2", "0"]
