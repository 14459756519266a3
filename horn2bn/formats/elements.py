"""XML as a tree of elements that know their lines. Entities are never expanded or fetched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from horn2bn.formats.scanning import Locator
from horn2bn.runtime.errors import InputError, SourceLocation
from horn2bn.runtime.files import decode_text, make_source
from horn2bn.runtime.limits import NESTING

_ENTITY_REFERENCE = re.compile(r"&(?!(?:lt|gt|amp|quot|apos);)([^\s#&;<]++);")

# XML forbids white space before its declaration, which pasted files have, and JavaBayes' `<?XML`.
_INVALID_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<\?XML [^>]*>|(?:\xef\xbb\xbf)?\s++")
_UTF8_ADVICE = 'Save it as UTF-8, and declare encoding="UTF-8"'


@dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case, since writers disagree on it.

    A tag has no namespace prefix.
    """

    tag: str
    attributes: dict[str, str]
    location: SourceLocation
    text_place: SourceLocation
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def find_children(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def find_child(self, tag: str) -> Element | None:
        found = self.find_children(tag)
        if len(found) > 1:
            raise InputError(f"this <{self.tag}> has a second <{tag}>", found[1].location)
        return found[0] if found else None

    def require_child(self, tag: str) -> Element:
        found = self.find_child(tag)
        if found is None:
            raise InputError(f"this <{self.tag}> has no <{tag}>", self.location)
        return found

    def require_attribute(self, name: str) -> str:
        if not self.attributes.get(name):
            raise InputError(f"this <{self.tag}> has no {name}", self.location)
        return self.attributes[name]


def parse_xml(name: str, content: bytes | str) -> Element:
    """Bytes are in the encoding that they declare. A string is decoded already."""
    return _TreeBuilder(name, content).build()


def require_root(root: Element, tags: Sequence[str], format_name: str) -> None:
    if root.tag not in tags:
        message = f"this is not {format_name}, which starts with <{tags[0]}>, not <{root.tag}>"
        raise InputError(message, root.location)


class _TreeBuilder:
    def __init__(self, name: str, content: bytes | str) -> None:
        self._parser = parser = expat.ParserCreate("utf-8" if isinstance(content, str) else None)
        # Only messages and the search for entities read this text.
        self._source = source = make_source(
            name, content if isinstance(content, str) else decode_text(content)
        )
        content = content.encode(errors="surrogatepass") if isinstance(content, str) else content
        preamble = _INVALID_PREAMBLE.match(content)
        skipped = preamble.end() if preamble else 0
        self._content, self._skipped_lines = content[skipped:], content.count(b"\n", 0, skipped)
        self._open = [Element("", {}, SourceLocation(source, 1), SourceLocation(source, 1))]
        self._max_depth = NESTING.value
        parser.specified_attributes = True  # a DTD's defaults could multiply the file's size
        parser.StartElementHandler = self._handle_start_tag
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.CharacterDataHandler = self._handle_characters
        parser.EntityDeclHandler = self._refuse_declaration
        parser.NotStandaloneHandler = self._refuse_references

    def build(self) -> Element:
        try:
            self._parser.Parse(self._content, True)
        except expat.ExpatError as error:
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            if not self._content[self._parser.ErrorByteIndex :][:1].isascii():
                message += f"; the file is not in the encoding that it declares. {_UTF8_ADVICE}"
            raise InputError(message, self._get_location()) from None
        except (LookupError, ValueError) as error:
            message = f"the declared encoding cannot be read: {error}. {_UTF8_ADVICE}"
            raise InputError(message, self._get_location()) from None
        return self._open[0].children[0]

    def _get_location(self) -> SourceLocation:
        line = self._parser.CurrentLineNumber + self._skipped_lines
        return SourceLocation(self._source, line, self._parser.CurrentColumnNumber + 1)

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        location = self._get_location()
        if len(self._open) > self._max_depth:
            raise NESTING.create_error("elements are nested too deeply", location)
        lowered = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.rpartition(":")[2].lower(), lowered, location, location)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _handle_characters(self, text: str) -> None:
        element = self._open[-1]
        if not element.pieces:
            element.text_place = self._get_location()
        element.pieces.append(text)

    def _refuse_declaration(self, name: str, *_: object) -> None:
        raise _create_entity_error(name, self._get_location())

    def _refuse_references(self) -> int:
        """Where a DTD lies outside the file, Expat would silently drop unknown entities."""
        self._parser.NotStandaloneHandler = lambda: 1  # one search is enough
        if found := _ENTITY_REFERENCE.search(self._source.text):
            raise _create_entity_error(found[1], Locator(self._source).get_location(found.start()))
        return 1


def _create_entity_error(name: str, location: SourceLocation) -> InputError:
    return InputError(f"XML entities are not expanded; write out the text of {name}", location)
