"""What a person should know before a file is stored, though it does not stop the import."""

from selfmodel_common.text import counted


class Warnings:
    def __init__(self) -> None:
        self._about_file: list[str] = []
        self._about_rows: dict[str, tuple[str, int]] = {}

    def add(self, sentence: str) -> None:
        if sentence not in self._about_file:
            self._about_file.append(sentence)

    def add_row(self, place: str, fault: str) -> None:
        """Rows with the same fault share one warning, which names the first."""
        first, count = self._about_rows.get(fault, (place, 0))
        self._about_rows[fault] = first, count + 1

    def sentences(self) -> list[str]:
        sentences = list(self._about_file)
        for fault, (first, count) in self._about_rows.items():
            more = f" and {counted(count - 1, 'more row')}" if count > 1 else ""
            sentences.append(f"{first}{more}: {fault}")
        return sentences
