"""The Markdown that the tools which render pages share."""

import re
from collections.abc import Iterable, Mapping, Sequence


def table(heads: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = (" | ".join(map(str, row)) for row in (heads, ["---"] * len(heads), *rows))
    return "".join(f"| {line} |\n" for line in lines)


def filled(page: str, texts: Mapping[str, str]) -> str:
    """Puts each text between its ``<!-- NAME -->`` and the next ``<!-- end -->``."""
    block = re.compile(rf"(<!-- ({'|'.join(texts)}) -->\n).*?(<!-- end -->)", re.DOTALL)
    if missing := texts.keys() - {found[2] for found in block.finditer(page)}:
        raise ValueError(f"the page has no '<!-- {min(missing)} -->' with its '<!-- end -->'")
    return block.sub(lambda found: f"{found[1]}\n{texts[found[2]]}\n{found[3]}", page)
