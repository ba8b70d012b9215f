import graphlib

import grimp
import pytest


@pytest.mark.parametrize("package", ["carla_ast", "agents", "sut_adapters", "benchmarks"])
def test_no_files_import_each_other_in_a_circle(package, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 5
