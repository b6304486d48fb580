"""The commented studies that ship with the package."""

from pathlib import Path

from linklearn.core.errors import InputError, suggest
from linklearn.io.atomic import staged

_FOLDER = Path(__file__).parent.parent / "studies"


def packaged_studies() -> dict[str, str]:
    """Each study's name, and the comment on its first line."""
    return {
        path.stem: path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        for path in sorted(_FOLDER.glob("*.toml"))
    }


def packaged_path(name: str) -> Path:
    if (stem := name.removesuffix(".toml")) not in (known := packaged_studies()):
        raise InputError(f"no packaged study is named {name!r}; {suggest(stem, known)}")
    return _FOLDER / f"{stem}.toml"


def write_packaged(name: str, out: Path | None, *, overwrite: bool) -> Path:
    """Copies a packaged study to `out`, or under its own name into the working directory."""
    source = packaged_path(name)
    out = out or Path(source.name)
    with staged(out, replace=overwrite) as draft:
        draft.write_bytes(source.read_bytes())
    return out
