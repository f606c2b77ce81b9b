"""XMLBIF 0.3 and GeNIe's XDSL. In both, the child varies fastest and the first parent slowest."""

import math
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from robustbn.arrays import Floats
from robustbn.errors import listing
from robustbn.network.formats.draft import Draft, read_table, unsupported
from robustbn.network.formats.text import at_line, shown
from robustbn.network.graph import Network

_GENIE_KINDS = {"noisymax": "noisy-max", "noisyadder": "noisy-adder", "mau": "utility"}


def read_xml(raw: bytes, name: str) -> Network:
    """XML names its own encoding, so this takes bytes."""
    root = _parse(raw)
    if root.tag == "bif":
        return _read_xmlbif(root, name)
    if root.tag == "smile":
        return _read_xdsl(root, name)
    raise at_line(_line(root), f"This XML is neither XMLBIF nor XDSL: its root is {shown(root.tag)}.")


def _parse(raw: bytes) -> Element:
    """A tree with names in lower case, no namespaces, and a `line` attribute on each element."""

    class Builder(TreeBuilder):
        def start(self, tag: Any, attrs: Any, /) -> Element:
            attributes = {key.lower(): value for key, value in attrs.items()}
            return super().start(plain(tag), {**attributes, "line": str(expat.CurrentLineNumber)})

        def end(self, tag: str, /) -> Element:
            return super().end(plain(tag))

    def plain(tag: str) -> str:
        return tag.rpartition("}")[2].lower()

    parser = DefusedXMLParser(target=Builder())
    expat: Any = parser.parser
    try:
        parser.feed(raw)
        root: Element = parser.close()
    except ParseError as error:
        raise at_line(error.position[0], f"This is not valid XML: {ErrorString(error.code)}.") from None
    except DefusedXmlException:
        raise at_line(expat.CurrentLineNumber, "XML entities are not supported.") from None
    except (LookupError, ValueError) as error:
        raise at_line(1, f"The encoding that this XML names cannot be read: {error}.") from None
    return root


def _line(element: Element) -> int:
    return int(element.attrib["line"])


def _text(element: Element) -> str:
    if len(element):
        raise at_line(_line(element), f"<{element.tag}> should hold only text.")
    return (element.text or "").strip()


def _only(element: Element, tag: str) -> Element:
    found = element.findall(tag)
    if len(found) != 1:
        raise at_line(_line(element), f"<{element.tag}> needs one <{tag}>, but has {len(found)}.")
    return found[0]


def _read_xmlbif(root: Element, name: str) -> Network:
    if root.get("version", "0.3").strip() != "0.3":
        raise at_line(_line(root), f"XMLBIF {shown(root.attrib['version'])} is not supported, only 0.3.")
    network, draft = _only(root, "network"), Draft()
    for variable in network.findall("variable"):
        node, kind = _text(_only(variable, "name")), variable.get("type", "nature").lower()
        if kind not in ("nature", "chance", "discrete"):
            raise unsupported(_line(variable), node, kind)
        draft.add_node(node, [_text(state) for state in variable.findall("outcome")], _line(variable))
    for definition in network.findall("definition"):
        node, parents = _text(_only(definition, "for")), map(_text, definition.findall("given"))
        shape = draft.add_family(node, list(parents), _line(definition))
        table = _only(definition, "table")
        draft.tables[node] = read_table(_text(table), node, shape, _line(table))
    return draft.finish(network.findtext("name", "").strip() or name)


def _read_xdsl(root: Element, name: str) -> Network:
    for dynamic in root.findall("dynamic"):
        raise at_line(_line(dynamic), "Dynamic networks are not supported. Unroll this one in GeNIe first.")
    elements, draft = list(_only(root, "nodes")), Draft()
    for element in elements:
        if element.tag not in ("cpt", "deterministic"):
            raise unsupported(_line(element), _id(element), _GENIE_KINDS.get(element.tag, element.tag))
        draft.add_node(_id(element), [_id(state) for state in element.findall("state")], _line(element))
    for element in elements:
        node = _id(element)
        parents = [parent for listed in element.findall("parents") for parent in _text(listed).split()]
        shape = draft.add_family(node, parents, _line(element))
        if element.tag == "cpt":
            table = _only(element, "probabilities")
            draft.tables[node] = read_table(_text(table), node, shape, _line(table))
        else:
            results = _only(element, "resultingstates")
            draft.tables[node] = _deterministic(results, node, draft.states[node], shape)
    return draft.finish(root.get("id") or name)


def _id(element: Element) -> str:
    if not (name := element.get("id", "").strip()):
        raise at_line(_line(element), f"<{element.tag}> has no id.")
    return name


def _deterministic(element: Element, node: str, states: tuple[str, ...], shape: tuple[int, ...]) -> Floats:
    results, rows = _text(element).split(), math.prod(shape[:-1])
    positions = {state: position for position, state in enumerate(states)}
    if len(results) != rows:
        raise at_line(
            _line(element), f"Node {node!r} has {len(results):,} resulting states, but needs {rows:,}."
        )
    table = np.zeros((rows, len(states)))
    for row, result in enumerate(results):
        if result not in positions:
            message = f"Unknown state {shown(result)} of {node}. Its states are {listing(states)}."
            raise at_line(_line(element), message)
        table[row, positions[result]] = 1
    return table.reshape(shape)
