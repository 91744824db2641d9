"""Follows a value with one bit for each lane through the operators that keep all of its bits."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains.values import Source, Term, Value

#: The collectives that give such a value.
KINDS = frozenset({"ballot", "match", "activemask"})
_KEEPING = frozenset({"&", "|", "^", "join", "loop", "narrowing"})


def held(value: Value) -> Iterator[tuple[Source, Source | None]]:
    """Each collective whose bits a value holds, with the first narrowing on their way."""
    if not any(source.kind in KINDS for source in value.sources):
        return
    pending: list[tuple[Term | None, Source | None]] = [(value.term, None)]
    seen = set(pending)
    for term, narrowing in pending:
        if term is None:
            continue
        if term.source and term.source.kind in KINDS:
            yield term.source, narrowing
        # A small constant picks some of the lanes on purpose.
        elif term.op in _KEEPING and not (term.op == "&" and _picks_few(term)):
            for operand in term.operands:
                step = (operand.term, term.source or narrowing)
                if step not in seen:
                    seen.add(step)
                    pending.append(step)


def _picks_few(term: Term) -> bool:
    return any(each.constant is not None and 0 <= each.constant < 1 << 16 for each in term.operands)
