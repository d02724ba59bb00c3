"""One spelling for the many ways in which people type mathematics."""

import re
import unicodedata

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ˢᵗ"
_LOOK_ALIKES = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑", "-"),
        **dict.fromkeys("×·⋅∗•", "*"),
        **dict.fromkeys("′’‘`ʹ", "'"),
        **dict.fromkeys('"”', "''"),
        **dict.fromkeys("【〔", "["),
        **dict.fromkeys("】〕", "]"),
        **dict.fromkeys("\u200b\ufeff", ""),
        **{"÷": "/", "⁄": "/", "∕": "/", "≥": ">=", "≤": "<=", "√": " sqrt", "π": " pi "},
        **{"ˆ": "^", "。": "."},
    }
)


def standard(text: str) -> str:
    """Plain ASCII operators in place of full-width, typographic and MATLAB ones."""
    text = re.sub(f"[{_SUPERSCRIPTS}]+", r"^(\g<0>)", text)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", text)
    text = unicodedata.normalize("NFKD", text.replace("´", "'"))
    text = re.sub(r"(\w)\u0307(\d*)", r"\1\2'", text)  # a dot above
    text = re.sub(r"(\w)\u0308(\d*)", r"\1\2''", text)
    text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
    text = re.sub(r"(?<!\d)\.(?=[*/^])", "", text).replace("**", "^")
    text = re.sub(r"\b(np|numpy|math)\.(?=[a-z])", "", text)
    return " ".join(text.split()).rstrip("; ")


def with_primes(text: str) -> str:
    """Leibniz's derivatives, such as dx/dt and d^2y/dt^2, written with primes."""
    order, variable = r"(?:\^?\(?(\d)\)?)?", r"([^\W\d]\w*)(?:\(t\))?"

    def primed(name: str, above: str | None, below: str | None, whole: str) -> str:
        return name + "'" * int(above or 1) if above == below else whole

    below = r" ?/ ?dt(?:\^\((\d)\)|\^?(\d))?"
    text = re.sub(
        rf"(?<![^\W\d])d{order} ?{variable}{below}(?!\w)",
        lambda found: primed(found[2], found[1], found[3] or found[4], found[0]),
        text,
    )
    return re.sub(
        rf"\bd ?/ ?dt ?(?:\({variable}\)|{variable})",
        lambda found: (found[1] or found[2]) + "'",
        text,
    )


def lines(equations: str | list[str]) -> list[str]:
    """The single equations in a text or a list, which newlines or semicolons separate."""
    texts = [equations] if isinstance(equations, str) else equations
    parts = (standard(part) for text in texts for part in re.split(r"[\n;；]", text))
    return [part for part in parts if part]
