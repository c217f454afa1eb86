from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for type checking alone."""
    graph = grimp.build_graph("swarmseg", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    imports.pop("swarmseg")  # it holds the version, and names the public API for editors
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a circle raises CycleError
