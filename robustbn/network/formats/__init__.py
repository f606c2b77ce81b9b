"""Reading networks. A file's content, not its extension, says which format it is in."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from robustbn.errors import InputError
from robustbn.files import PathLike
from robustbn.network.formats.bif import read_bif
from robustbn.network.formats.hugin import read_net
from robustbn.network.formats.markup import read_xml
from robustbn.network.formats.model_string import read_model_string
from robustbn.network.formats.text import decode, in_file, read_bytes, shown
from robustbn.network.graph import Network

# Each text format, by how its files begin once comments are skipped.
_FORMATS: dict[str, Callable[[str, str], Network]] = {
    r"(network|variable|probability)\b": read_bif,
    r"(net|class|node|discrete|continuous|decision|utility|potential)\b": read_net,
    r"\[": read_model_string,
}
_COMMENTS = re.compile(r"(?:\s+|(?://|%)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_XML = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*<")


def read_network(source: PathLike, encoding: str = "utf-8") -> Network:
    """Read a BIF, XMLBIF, Hugin NET or GeNIe XDSL file, or a model string such as `[A][B|A]`."""
    if is_model_string(source):
        return read_model_string(str(source))
    return parse_network(read_bytes(Path(source)), Path(source), encoding)


def is_model_string(source: PathLike) -> bool:
    return isinstance(source, str) and source.lstrip().startswith("[") and not is_file(source)


def is_file(source: PathLike) -> bool:
    """Unlike `Path.is_file`, this is true of a pipe, and takes text too long to be a path."""
    return os.path.exists(source) and not os.path.isdir(source)  # noqa: PTH110, PTH112


def parse_network(raw: bytes, path: Path, encoding: str = "utf-8") -> Network:
    """The network in the bytes that were read from `path`."""
    try:
        if _XML.match(raw):
            return read_xml(raw, path.stem)
        text = re.sub(r"\r\n?", "\n", decode(raw, encoding, "--network-encoding"))
        body = _COMMENTS.sub("", text, count=1)
        for opening, reader in _FORMATS.items():
            if re.match(opening, body):
                return reader(text, path.stem)
        if not body:
            raise InputError("The file holds no network.")
        line, start = text.count("\n", 0, len(text) - len(body)) + 1, body.partition("\n")[0]
        raise InputError(
            f"On line {line}: {shown(start)} does not begin a network in BIF, XMLBIF, Hugin NET or XDSL."
            + " The network comes first, and then the data." * (path.suffix.lower() in (".csv", ".tsv"))
        )
    except InputError as error:
        raise in_file(path, error) from None
