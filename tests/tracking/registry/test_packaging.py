import ast

from reactorml.tracking.registry.packaging import renamed_modules


def test_the_copy_never_imports_the_installed_package():
    imported = set()
    for text in renamed_modules("copy_1").values():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert {"numpy", "copy_1"} <= imported
    assert "reactorml" not in imported
