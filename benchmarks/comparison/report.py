"""The comparison's figures as Markdown tables and a plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.comparison.systems import PEERS, SNIP

SYSTEMS = SNIP, *PEERS
Results = dict[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _gain(
    figures: dict[str, float], *, more_is_better: bool = False, rivals: Sequence[str] = PEERS
) -> str:
    peers = [figures[name] for name in rivals]
    return (
        f"**{figures[SNIP] / max(peers) if more_is_better else min(peers) / figures[SNIP]:.1f}x**"
    )


def _column(by_system: dict[str, dict[str, float]], measure: str) -> dict[str, float]:
    return {name: by_system[name][measure] for name in SYSTEMS}


def _by_owner(results: Results, cell: str, gains: Sequence[str], **how: Any) -> str:
    rows = (
        [
            f"{size:,}",
            *(cell.format(**figures[name]) for name in SYSTEMS),
            ", ".join(_gain(_column(figures, gain), **how) for gain in gains),
        ]
        for size, figures in results["owners"].items()
    )
    rival = " and ".join(how.get("rivals", ["the faster peer"]))
    return table(["Links", *SYSTEMS, f"Against {rival}"], rows)


def _breakdown(results: Results) -> str:
    steps = list(next(iter(results["owners"].values()))["steps"])
    rows = []
    for size, figures in results["owners"].items():
        whole, bare = figures[SNIP]["p50"], list(figures["bare"].values())
        values = [
            *(figures["steps"].get(step, 0) for step in steps),
            whole,
            *bare,
            whole - sum(bare),
        ]
        rows.append([f"{size:,}", *(f"{value:.2f}" for value in values)])
    return table(["Links", *steps, "over HTTP", "bare encoder", "bare vector query", "added"], rows)


def _whole_service(results: Results) -> str:
    rows = [
        [
            label,
            *(form.format(results[key][name]) for name in SYSTEMS),
            _gain(results[key], more_is_better=key == "ingest"),
        ]
        for label, key, form in [
            (f"Ingest of {results['ingested']:,} links, links a second", "ingest", "{:.0f}"),
            ("Start to first answer, s", "start", "{:.2f}"),
            ("Serving process's peak memory, MB", "memory", "{:,.0f}"),
        ]
    ]
    bare = results["ingest"]["bare"]
    share = (
        f"Snip's bare encoder did {bare:.0f} links a second on the same texts,"
        f" so that ingest ran at {results['ingest'][SNIP] / bare:.0%} of it."
    )
    return f"{table(['', *SYSTEMS, 'Against the better peer'], rows)}\n\n{share}"


def markdown(results: Results) -> str:
    sections = {
        "One client over HTTP: p50 / p95 in ms (recall@10, nDCG@10)": _by_owner(
            results, "{p50:.1f} / {p95:.1f} ({recall:.3f}, {ndcg:.3f})", ["p50", "p95"]
        ),
        "Searches a second, 16 clients": _by_owner(
            results, "{rate:.0f}", ["rate"], more_is_better=True
        ),
        "Engine alone, given the query's vector: p50 in ms (recall@10)": _by_owner(
            results, "{engine:.2f} ({recall:.3f})", ["engine"], rivals=["LanceDB"]
        ),
        "The peers' `ef`: the least that reached recall 0.99, or else the best": table(
            ["Links", *PEERS],
            (
                [f"{size:,}", *(f"{figures['efforts'][name]:,}" for name in PEERS)]
                for size, figures in results["owners"].items()
            ),
        ),
        "Ingest, start and memory": _whole_service(results),
        "Where Snip's time goes: medians in ms": _breakdown(results),
    }
    return f"Measured on {results['machine']}.\n\n" + "\n\n".join(
        f"### {title}\n\n{body}" for title, body in sections.items()
    )


def plot(results: Results, path: Path) -> None:
    figure = Figure((10, 3.4), layout="constrained")
    titles = {
        "p50": "Search over HTTP, p50 (ms)",
        "p95": "p95 (ms)",
        "rate": "Searches a second, 16 clients",
    }
    for axes, (measure, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for name in SYSTEMS:
            values = [figures[name][measure] for figures in results["owners"].values()]
            axes.plot(list(results["owners"]), values, marker="o", label=name)
        axes.set(title=title, xlabel="The owner's links", xscale="log", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    figure.savefig(path, dpi=100)
