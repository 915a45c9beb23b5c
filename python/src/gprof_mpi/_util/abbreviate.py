"""Fits long names, such as C++ functions, into a few columns, so that they still differ."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rich.cells import cell_len, set_cell_size

ELLIPSIS = "..."
PARAMETERS = re.compile(r"(?<=[\w>)])\((?:[^()]|\([^()]*\))*\)(?: const)?")
SCOPE = r"(?:\w+|\(anonymous namespace\))(?:<\.\.\.>)?::"
OUTER_SCOPES, SCOPES = (
    re.compile(f"(?<!\\w)(?:{SCOPE})+(?={SCOPE})"),
    re.compile(f"(?<!\\w){SCOPE}"),
)
SOURCE_FILE = re.compile(r" at [^ :]+(?=:\d+(?: #\d+)?$)")
POSITION = re.compile(r"(?::\d+|\+0x[0-9a-f]+)?(?: #\d+)?$")
"""The end of a call site: its line or offset, and its number among those that read the same."""
RETURN_TYPE = re.compile(
    r"(?:\b(?:void|bool|int|float|double|auto)|^[\w:]+[&*]|^[\w:]+<.*?>::(?!operator\b)\w+) "
    r"(?=(?:\w|::|\(anonymous namespace\))+<)"
)
"""A demangled template has one."""
ARGUMENT = re.compile(r"\b[^\W\d]\w{7,}\b(?!::)")
"""A name among template arguments that is long enough to be more than a type such as double."""
IDENTIFIER, WORD = re.compile(r"\w+"), re.compile(r"[^\W_]+")


def _without_template_arguments(text: str, kept_depth: int) -> str:
    if text.count("<") != text.count(">") or not re.search(r"\w<", text):  # Python has <module>
        return text
    parts, depth = [], 0
    for part in re.split("([<>])", text):
        depth -= part == ">"
        if depth <= kept_depth:
            parts.append(part + ELLIPSIS * (part == "<" and depth == kept_depth))
        depth += part == "<"
    return "".join(parts)


def _with_one_argument(text: str) -> str:
    """A template with the longest name among its arguments, which for a GPU kernel is usually the
    functor that it runs. Empty if there is none."""
    template, _, arguments = text.partition("<")
    names = ARGUMENT.findall(arguments) if text.endswith(">") and template.strip() else []
    if not names or not _without_template_arguments(text, 0).endswith(f"{template}<{ELLIPSIS}>"):
        return ""
    name = max(names, key=len)
    more = "" if arguments == f"{name}>" else f", {ELLIPSIS}"
    return f"{SCOPES.sub('', template)}<{name}{more}>"


def _ever_shorter(text: str) -> Iterator[str]:
    """Leaves out one part after the other, the least telling first."""
    yield text
    yield (text := PARAMETERS.sub("", RETURN_TYPE.sub("", text)))
    if telling := _with_one_argument(text):
        yield from (SCOPES.sub("", text), telling)
    else:
        yield (text := _without_template_arguments(text, 1))
        yield (text := OUTER_SCOPES.sub("", text))
    yield (text := OUTER_SCOPES.sub("", _without_template_arguments(text, 0)))
    yield (text := SOURCE_FILE.sub("", text))
    yield SCOPES.sub("", text)


def brief(function: str, width: int = 40) -> str:
    """A function's name for a sentence or a list of callers."""
    return abbreviated(PARAMETERS.sub("", RETURN_TYPE.sub("", function)), width)


def least_width(text: str) -> int:
    """The width below which `abbreviated` must cut through a word."""
    return min(map(cell_len, _ever_shorter(text)))


def telling_width(text: str) -> int:
    """The width that a kernel or region needs to say what it does."""
    telling = _with_one_argument(PARAMETERS.sub("", RETURN_TYPE.sub("", text)))
    return cell_len(telling) if telling else least_width(text)


def with_class(function: str) -> str:
    """The shortest form that still has a function's class."""
    return list(_ever_shorter(function))[-2]


def cut(text: str, width: int, end: str = "") -> str:
    if cell_len(text + end) <= width:
        return text + end
    return set_cell_size(text, max(width - len(ELLIPSIS + end), 1)).rstrip() + ELLIPSIS + end


def abbreviated(text: str, width: int) -> str:
    for shorter in _ever_shorter(text):
        if cell_len(shorter) <= width:
            return shorter
    match = POSITION.search(shorter)
    position = match[0] if match and 2 * len(match[0]) <= width else ""
    return cut(shorter.removesuffix(position), width, position)


def _telling_identifiers(texts: list[str]) -> list[list[str]]:
    """For each text, a few identifiers that no other text has all of: the rarest, and names before
    numbers."""
    found = [dict.fromkeys(IDENTIFIER.findall(text)) for text in texts]
    having: dict[str, set[int]] = {}
    for at, identifiers in enumerate(found):
        for each in identifiers:
            having.setdefault(each, set()).add(at)
    telling = []
    for identifiers in found:
        alike, chosen = set(range(len(texts))), set()
        for each in sorted(identifiers, key=lambda w: (w[0].isdigit(), len(having[w]), -len(w))):
            if len(alike) > 1 and not alike <= having[each]:
                alike &= having[each]
                chosen.add(each)
        telling.append([each for each in identifiers if each in chosen])
    return telling


def _by_template_arguments(texts: list[str], start: str, width: int) -> list[str]:
    """Instances of one template, each with the arguments that tell it from the others."""
    forms, template = [], start.partition("<")[0]
    for words in _telling_identifiers(texts):
        end = f"<{', '.join([*words, ELLIPSIS])}>"
        room = max(width - cell_len(end), width // 3)
        forms.append(cut(abbreviated(template, room) + end, width))
    return forms


def _by_differences(texts: list[str], start: str, width: int) -> list[str]:
    """`start`, and then the words of each text that not all of the others have."""
    words = [WORD.findall(text) for text in texts]
    shared = Counter(words[0])
    for each in words:
        shared &= Counter(each)
    ends = [" ".join((Counter(each) - shared).elements()) for each in words]
    room = min(max(map(cell_len, ends)), width * 2 // 3)
    head = set_cell_size(start, max(width - room - len(ELLIPSIS), 1)).rstrip(" .") + ELLIPSIS
    return [cut(head + end, width) for end in ends]


def _clashes(short: dict[str, str]) -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for text, form in short.items():
        alike.setdefault(form, []).append(text)
    return {form: texts for form, texts in alike.items() if len(texts) > 1}


def kept_apart(texts: Iterable[str], width: int) -> dict[str, str]:
    """Abbreviates each text, and gives no two texts the same form. Those that would clash show the
    words in which they differ, or failing that a number."""
    short = {text: abbreviated(text, width) for text in texts}

    def replace(alike: list[str], forms: list[str]) -> None:
        for text, form in zip(alike, forms, strict=True):
            short[text] = text if cell_len(text) <= width else form

    templates = {text: text.partition("<")[0] for text in short if "<" in text}
    for instances in _clashes(templates).values():
        forms = [short[text] for text in instances]
        if len(set(forms)) < len(forms) or any(form.endswith(f"<{ELLIPSIS}>") for form in forms):
            others = _by_template_arguments(instances, forms[0], width)
            if len(set(others)) == len(others):
                replace(instances, others)
    for form, alike in _clashes(short).items():
        replace(alike, _by_differences(alike, form, width))
    still_alike = (text for alike in _clashes(short).values() for text in alike)
    for number, text in enumerate(still_alike, 1):
        short[text] = cut(short[text], width, f"[{number}]")
    return short
