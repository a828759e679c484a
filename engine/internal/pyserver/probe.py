"""Describes an installed package and its PyTorch without importing either, which takes many seconds."""
import importlib.metadata
import importlib.util
import json
import os
import runpy
import sys

del sys.path[0]  # the working folder, which the engine's own program does not search


def folder(package: str) -> str:
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin) if spec and spec.origin else ""


def version(package: str) -> str:
    for name in [package, *importlib.metadata.packages_distributions().get(package, [])]:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            pass
    return ""


found = {"folder": folder(sys.argv[1]), "version": version(sys.argv[1])}
if folder("torch"):
    torch = runpy.run_path(os.path.join(folder("torch"), "version.py"))
    found.update(torch=True, cuda=torch.get("cuda") or "", hip=torch.get("hip") or "")
print("assay-probe", json.dumps(found))
