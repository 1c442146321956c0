"""A contract for import-linter: a folder's modules are its own, and others import only its `__init__.py`."""

from importlinter import Contract, ContractCheck, fields, output


class DoorsContract(Contract):
    packages = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        breaches = [
            f"{importer} -> {module}: import it from {folder}"
            for package in self.packages
            for folder in graph.find_children(package)
            for module in graph.find_descendants(folder)
            for importer in graph.find_modules_that_directly_import(module)
            # A URLconf names every view, and listing them twice would add nothing.
            if not f"{importer}.".startswith(f"{folder}.") and importer != f"{package}.urls"
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": sorted(breaches)})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
