"""An import-linter contract: no module imports itself, however indirectly.

The built-in `acyclic_siblings` judges whole folders, and `analysis` has folders by subject that
each hold modules of several layers. Imports under `TYPE_CHECKING` or in a function count too.
"""

import networkx as nx
from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


class AcyclicModules(Contract):
    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        imports = nx.DiGraph(
            (module, imported)
            for module in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(module))
        )
        tangles = (part for part in nx.strongly_connected_components(imports) if len(part) > 1)
        cycles = [nx.find_cycle(imports.subgraph(part)) for part in tangles]
        return ContractCheck(kept=not cycles, metadata={"cycles": cycles})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for cycle in check.metadata["cycles"]:
            for module, imported in cycle:
                output.print_error(f"{module} -> {imported}", bold=False)
            output.new_line()
