"""Says how well the cost model ranks the candidates of some kernels.

    python3 examples/search/accuracy.py examples/kernels/*.mlir -- --fast-math

For each kernel it measures the 16 cheapest candidates, the serial control and 16 drawn at random.
`first/best` is the time of the model's first choice over the least time among those 16 cheapest.
`correlation` is Spearman's, of predicted and measured time, over all that were measured.
Flags after `--` go to `nestegg search`; without `--again`, it reuses what it has measured before.
"""

import json
import os
import statistics
import subprocess
import sys

TOP, SAMPLE = 16, 16


def judge(kernel: str, flags: list[str]) -> tuple[float, float]:
    sizes = [f"--top={TOP + 1}", f"--sample={SAMPLE}"]
    command = [os.environ.get("NESTEGG", "nestegg"), "search", kernel, "--measure", "--json"]
    report = json.loads(subprocess.check_output([*command, *sizes, *flags]))
    candidates = sorted(report["candidates"], key=lambda candidate: candidate["model_rank"])
    if any(one["measured_seconds"] is None for one in candidates):
        sys.exit(f"{kernel}: some candidates failed or were not measured")
    cheapest = [one["measured_seconds"] for one in candidates if one["control"] != "sample"][:TOP]
    ratio, correlation = cheapest[0] / min(cheapest), report["rank_correlation"] or 0.0
    predicted = candidates[0]["predicted_seconds"]
    print(
        f"{os.path.basename(kernel):24}{len(candidates):11}{predicted * 1e3:14.3f}"
        f"{cheapest[0] * 1e3:13.3f}{ratio:12.3f}{correlation:13.2f}",
        flush=True,
    )
    return ratio, correlation


if __name__ == "__main__":
    end = [*sys.argv, "--"].index("--")
    if end < 2:
        sys.exit(__doc__)
    print(f"{'kernel':24} candidates  predicted ms  measured ms  first/best  correlation")
    rows = [judge(kernel, sys.argv[end + 1 :]) for kernel in sys.argv[1:end]]
    ratios, correlations = zip(*rows, strict=True)
    print(f"first/best, geometric mean: {statistics.geometric_mean(ratios):.3f}")
    print(f"correlation, mean: {statistics.mean(correlations):.2f}")
