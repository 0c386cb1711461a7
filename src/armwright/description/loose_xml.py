"""XML as urdfdom reads it. Its parser, TinyXML-2, accepts more than the standard does."""

from __future__ import annotations

import re

from armwright.errors import InputError
from armwright.parsing.xml_file import Element, parse_xml

# Each alternative also ends at the end of the text, so that the regex never rescans the text.
_PIECE = re.compile(
    r"""(?P<remark> <!--.*?(?:-->|\Z) | <\?.*?(?:\?>|\Z) | <!DOCTYPE[^>\[]*+> )
    | (?P<literal> <!\[CDATA\[.*?(?:\]\]>|\Z) )
    | (?P<tag> <(?: [^>"']++ | "[^"]*+"? | '[^']*+'? )*+ >? )
    | [^<]++""",
    re.DOTALL | re.VERBOSE,
)
_QUOTED = re.compile(r""""[^"]*+"|'[^']*+'""")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def parse_loose_xml(content: bytes, file: str) -> tuple[Element, list[str]]:
    """Return the root element, and a warning for each element that lies outside it.

    Only a URDF may be loose. MuJoCo parses an MJCF again, and must see what was checked here.

    Raises:
        InputError: The first violation of the XML standard, if the file is not a loose URDF either.
    """
    try:
        return parse_xml(content, file), []
    except InputError as error:
        mended = _mended(content.decode("utf-8-sig", errors="replace"))
        try:
            elements = parse_xml(f"<file>{mended}</file>".encode(), file).children
        except InputError:
            raise error from None
        root = next((element for element in elements if element.tag == "robot"), None)
        if root is None:
            raise
    outside = [element for element in elements if element is not root]
    return root, [f"{stray.place}: it is outside <robot>, so it is not read" for stray in outside]


def _mended(text: str) -> str:
    """Return the text as standard XML, with every element still on its line."""
    return _PIECE.sub(_mended_piece, _CONTROL_CHARACTER.sub(" ", text))


def _mended_piece(piece: re.Match[str]) -> str:
    """Blank out a comment or a declaration, and escape what a tag or a text may not hold."""
    if piece["remark"]:
        return re.sub(r"[^\r\n]", "", piece[0])
    if piece["literal"]:
        return piece[0]
    text = _BARE_AMPERSAND.sub("&amp;", piece[0])
    if piece["tag"]:
        # The space keeps apart attributes that were written with none between them.
        return _QUOTED.sub(lambda value: value[0].replace("<", "&lt;") + " ", text)
    return text.replace(">", "&gt;")
