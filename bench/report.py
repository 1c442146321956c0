"""Results as Markdown tables, printed as they come."""


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def row(*cells: str | float) -> None:
    print(f"| {' | '.join(each if isinstance(each, str) else figure(each) for each in cells)} |", flush=True)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def at_least(ratio: float, target: float) -> str:
    return f"{figure(ratio)}× ({'met' if ratio >= target else 'MISSED'}: at least {target}×)"


def at_most(ratio: float, target: float) -> str:
    return f"{figure(ratio)}× ({'met' if ratio <= target else 'MISSED'}: at most {target}×)"
