"""The XML under XMP: parsing it, finding fields in it, and writing it back with nothing lost."""

import copy
import io
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "subspace": "urn:subspace-gui:xmp:1/",
}
# Writing a tree out is recursive.
_DEEPEST = 100


def tag(name: str) -> str:
    """ElementTree's form of a name such as "rdf:Bag"."""
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


class Document:
    def __init__(self, content: bytes = b"") -> None:
        """Raises `ValueError` if the content is neither XMP nor blank."""
        self._prefixes: dict[str, str] = {}
        # Photos pad their packets, so that a program can add to them in place.
        if content.strip(b"\0 \t\r\n"):
            self.root = self._parse(content)
        else:
            self.root = Element(tag("x:xmpmeta"))
            SubElement(self.root, tag("rdf:RDF"))
        if (rdf := next(self.root.iter(tag("rdf:RDF")), None)) is None:
            raise ValueError("it is not XMP")
        self._rdf = rdf

    def _parse(self, content: bytes) -> Element:
        parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        source, depth = io.BytesIO(content.lstrip()), 0
        try:
            for event, found in ElementTree.iterparse(source, ("start", "end", "start-ns"), parser):
                if event == "start-ns":
                    self._prefixes.setdefault(found[1], found[0])
                    continue
                depth += 1 if event == "start" else -1
                if depth > _DEEPEST:
                    raise ValueError(f"it is nested over {_DEEPEST} levels deep")
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(str(error)) from error
        return found  # The last event is the end of the root.

    def property_tags(self) -> set[str]:
        """Those of all that it says about the photo."""
        tags = {key for about in self._rdf for key in (*about.keys(), *(e.tag for e in about))}
        return tags - {tag("rdf:about")}

    def find(self, path: str) -> list[Element]:
        """`path` starts at a property, and may use the usual prefixes."""
        return self._rdf.findall(f"*/{path}", _NAMESPACES)

    def add(self, name: str) -> Element:
        """A new property. It joins a Description, as all of them must be about the same thing."""
        if (about := self._rdf.find(tag("rdf:Description"))) is None:
            about = SubElement(self._rdf, tag("rdf:Description"), {tag("rdf:about"): ""})
        return SubElement(about, tag(name))

    def remove(self, element: Element) -> None:
        next(parent for parent in self.root.iter() if element in list(parent)).remove(element)

    def to_bytes(self) -> bytes:
        # ElementTree would make up its own prefixes, and exiv2 and ExifTool name fields by theirs.
        root, prefixes = copy.deepcopy(self.root), {_NAMESPACES["xml"]: "xml"}
        for element in root.iter():
            if isinstance(element.tag, str):
                element.tag = self._prefixed(element.tag, prefixes)
                element.attrib = {self._prefixed(k, prefixes): v for k, v in element.items()}
        declared = {f"xmlns:{prefix}": uri for uri, prefix in prefixes.items() if prefix != "xml"}
        root.attrib = declared | root.attrib
        ElementTree.indent(root, " ")
        # A bare carriage return would be read back as a line feed.
        return ElementTree.tostring(root, "utf-8").replace(b"\r", b"&#13;")

    def _prefixed(self, name: str, prefixes: dict[str, str]) -> str:
        uri, _, local = name.removeprefix("{").rpartition("}")
        if uri and uri not in prefixes:
            usual = next((prefix for prefix, own in _NAMESPACES.items() if own == uri), "ns")
            prefix = self._prefixes.get(uri) or usual
            is_taken = prefix in prefixes.values()
            prefixes[uri] = f"{prefix}_{len(prefixes)}" if is_taken else prefix
        return f"{prefixes[uri]}:{local}" if uri else local


def body(structure: Element) -> Element:
    """RDF lets a structure hold its fields itself, or in a Description inside it."""
    description = structure.find(tag("rdf:Description"))
    return structure if description is None else description


def field(structure: Element, local_name: str) -> str:
    """A field may be an attribute or a child. Programs differ over some of their namespaces."""
    fields = body(structure)
    for key, value in fields.items():
        if key.endswith("}" + local_name):
            return value.strip()
    return (fields.findtext("{*}" + local_name) or "").strip()


def set_field(structure: Element, name: str, value: str) -> None:
    """In the form that the field, or else its structure, already has."""
    fields, local_name = body(structure), name.rpartition("}")[2]
    if (child := fields.find("{*}" + local_name)) is not None:
        child.text = value
    elif fields.get(tag("rdf:parseType")) == "Resource":
        SubElement(fields, name).text = value
    else:
        fields.set(next((k for k in fields.attrib if k.endswith("}" + local_name)), name), value)


def part(structure: Element, name: str) -> Element:
    """A field that is itself a structure or a list. It is added if need be."""
    fields = body(structure)
    if (found := fields.find(tag(name))) is not None:
        return found
    if fields is structure:
        structure.set(tag("rdf:parseType"), "Resource")
    return SubElement(fields, tag(name))


def xml_text(text: str) -> str:
    """Without the characters that XML has no way to write."""
    return "".join(c for c in text if c in "\t\n" or (c >= " " and c not in "\ufffe\uffff"))
