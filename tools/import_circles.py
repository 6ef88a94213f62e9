"""A contract for import-linter: no file imports itself through others.

The built-in `acyclic_siblings` compares folders, and a folder of aws/ holds both a subject's
options and its constructs, so those folders need each other while their files do not.
"""

from graphlib import CycleError, TopologicalSorter

import grimp
from importlinter import Contract, ContractCheck, output


class NoCircleOfFiles(Contract):
    def check(self, graph: grimp.ImportGraph, verbose: bool, **kwargs: object) -> ContractCheck:
        # The graph that is given leaves out imports under TYPE_CHECKING, which count here.
        whole = grimp.build_graph(*self.session_options["root_packages"], cache_dir=None)
        imports = {name: whole.find_modules_directly_imported_by(name) for name in whole.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check: ContractCheck) -> None:
        output.print_error(" -> ".join(check.metadata["circle"]))
