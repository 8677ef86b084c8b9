import functools
import os


def choose_binary(binary: str | os.PathLike[str] | None) -> str:
    """Choose the errand to run: the client's binary, $ERRAND_BIN, the packaged one, or the one on the PATH."""
    return os.fspath(binary or os.environ.get("ERRAND_BIN") or _packaged() or "errand")


@functools.cache
def _packaged() -> str | None:
    from importlib import metadata  # slow to import, and a client of a server never needs it

    try:
        package = metadata.distribution("errand-bin")
    except metadata.PackageNotFoundError:
        return None
    name = "errand.exe" if os.name == "nt" else "errand"
    recorded = [str(file) for file in package.files or [] if file.name == name]
    # `pip install --target` moves scripts to bin/ after it has recorded them.
    paths = (os.path.realpath(str(package.locate_file(place))) for place in [f"bin/{name}", *recorded])
    return next((path for path in paths if os.path.isfile(path)), None)
