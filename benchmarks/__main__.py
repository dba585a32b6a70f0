"""Measure the figures in docs/benchmarks.md, and write them there: `python -m benchmarks [NAME ...]`.

Measurements with times want an idle machine. The comparison with sbi needs the `benchmarks` extra.
"""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from benchmarks import commands, coverage, rates, scaling, twin_trials, web_ui
from benchmarks.coverage_tables import markdown
from benchmarks.peers import side_by_side, stock_pygad

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"

Measure = Callable[[Path], Iterable[dict[str, str]]]


def _tables(*measures: Measure) -> Callable[[Path], str]:
    return lambda folder: "\n\n".join(markdown(list(measure(folder))) for measure in measures)


def _demos(size: str, *methods: str) -> Measure:
    """A column for each method."""

    def measure(folder: Path) -> Iterable[dict[str, str]]:
        demos = list(chain.from_iterable(commands.demo(folder, size, method) for method in methods))
        return [{"": figure} | {each["Demo"]: each[figure] for each in demos} for figure in list(demos[0])[1:]]

    return measure


MEASUREMENTS: dict[str, Callable[[Path], str]] = {
    "coverage": coverage.measure,
    "against_paper": _tables(twin_trials.against_paper),
    "invariance": _tables(twin_trials.invariance),
    "corrupt_specimens": _tables(twin_trials.corrupt_specimens),
    "density": _tables(twin_trials.density),
    "sparse_curves": _tables(twin_trials.sparse_curves),
    "small_budget": _tables(twin_trials.small_budget),
    "our_boxes": _tables(side_by_side.our_boxes),
    "sbi": _tables(side_by_side.times, side_by_side.their_boxes),
    "pygad": _tables(stock_pygad.retrievals),
    "interfaces": _tables(commands.interfaces, web_ui.materializations),
    "quick": _tables(_demos("quick", "robust", "paper")),
    "full": _tables(_demos("full", "robust"), commands.full_without_model_error),
    "full_paper": _tables(_demos("full", "paper")),
    "rates": _tables(rates.rates),
    "tenfold": _tables(scaling.tenfold),
    "many_inputs": _tables(scaling.many_inputs),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(MEASUREMENTS)}")
    parser.add_argument("--keep", type=Path, help="a folder for the work, which is otherwise deleted")
    options = parser.parse_args()
    for name in set(options.names) - set(MEASUREMENTS):
        parser.error(f"there is no measurement `{name}`")
    for name in options.names or MEASUREMENTS:
        with tempfile.TemporaryDirectory() as scratch:
            text = MEASUREMENTS[name]((options.keep or Path(scratch)).absolute() / name)
        print(f"{name}\n\n{text}\n", flush=True)
        section = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        PAGE.write_text(section.sub(f"\n{text}\n\n", PAGE.read_text(), count=1))


main()
