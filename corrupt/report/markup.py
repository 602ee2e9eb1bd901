"""Tables as Markdown and LaTeX, in which every character of a label stands for itself."""

import re
from collections.abc import Iterable

from corrupt.report.content import Cell, Table

SIGNATURE = "Written by corrupt report"

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},  # else they extend a \\
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "-": "-{}",  # two would join into a dash
        "−": "$-$",
    }
)


def one_line(text: str) -> str:
    """With a space for each control character, which neither XML nor a table's row can hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]", " ", text)


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))

    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, texts))} |"

    lines = [
        f"<!-- {SIGNATURE} -->\n",
        f"**{escaped(table.title)}.** {escaped(table.legend)}\n",
        line(table.header),
        line("---" if side == "l" else "--:" for side in _alignment(table)),
        *(line(map(_plain, row)) for row in table.rows),
    ]
    return "\n".join(lines) + "\n"


def latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return one_line(text).translate(_LATEX)

    def line(texts: Iterable[str]) -> str:
        return " & ".join(map(escaped, texts)) + r" \\"

    lines = [
        rf"% {SIGNATURE}. It needs \usepackage{{booktabs}} and \usepackage[T1]{{fontenc}}.",
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{escaped(table.title)}. {escaped(table.legend)}}}",
        rf"\begin{{tabular}}{{{_alignment(table)}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *(line(map(_plain, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(table: Table) -> str:
    return ("l" * table.n_text_columns).ljust(len(table.header), "r")


def _plain(cell: Cell) -> str:
    return " ".join(filter(None, [cell.text, cell.note and f"({cell.note})", cell.verdict]))
