"""What `erase` did, as JSON and for a terminal."""

from solvi_cli.erasure.erase import ErasureReport
from solvi_cli.render.console import Output, styled
from solvi_cli.trace.lookup import SAFE_PREFIX
from solvi_cli.values.display import counted

_MOST_SHOWN = 10


def show_erasure(report: ErasureReport, dry_run: bool, output: Output) -> None:
    counts = {"corrections": report.corrections, **report.in_stores}
    if output.as_json:
        rest = {key: value for key, value in vars(report).items() if key != "in_stores"}
        head = {"ok": report.ok, "dry_run": dry_run, "erased": report.erased}
        output.json({**head, **counts, **rest})
        return
    verb = "would erase" if dry_run else "erased"
    lines = [styled(f"{verb} {counted(report.erased, 'decision')}", "bold")]
    lines += [styled(f"  {key.replace('_', ' '):14}{n:,}") for key, n in counts.items() if n]
    lines.append(styled(f"searched {', '.join(report.searched)}", "dim"))
    warnings = list(report.notes)
    if near := [record[:SAFE_PREFIX] for record in report.near_matches]:
        listed = ", ".join(near[:_MOST_SHOWN]) + ", ..." * (len(near) > _MOST_SHOWN)
        warnings.append(f"these nearly match, and stay; see them with `solvi explain`: {listed}")
    lines += [styled(warning, "yellow") for warning in warnings]
    lines += [styled(place, "bold red") for place in report.remaining]
    if report.problems:
        problem = "line {line}: {why}".format(**report.problems[0])
        lines.append(styled(f"{problem}; a damaged line may still hold the data", "bold red"))
    output.show(*lines)
