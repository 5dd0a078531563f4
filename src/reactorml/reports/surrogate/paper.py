"""The paper's Tables 2 and 3 and its error plots, made again on the user's runs."""

import pandas as pd

from reactorml.reports.page.content import Block, Figure, Finding, Section, Table
from reactorml.reports.page.style import BLUE, GREY, ORANGE, axis
from reactorml.reports.page.wording import listing
from reactorml.reports.surrogate.accuracy import dots, error_histogram, per_output, shown_rows
from reactorml.surrogate.paper.study import PAPER_CHOICE, PaperFit

HEADINGS = {
    "topology": "Hidden layers",
    "parameters": "Parameters",
    "training_runs": "Training runs",
    "paper_runs": "Paper's data set",
    "train_mae": "Training MAE",
    "test_mae": "Test MAE",
    "test_max": "Test maximum",
    "paper_train_mae": "Paper: training MAE (K)",
    "paper_test_mae": "Paper: test MAE (K)",
    "paper_test_max": "Paper: test maximum (K)",
}


def findings(fits: list[PaperFit], outputs: list[str]) -> list[Finding]:
    kept = listing(f"{fit.topology} for {name}" for fit, name in zip(fits, outputs, strict=True))
    return [Finding(f"The network kept is {kept}. The paper chose {PAPER_CHOICE}.")]


def sections(fits: list[PaperFit], outputs: list[str]) -> list[Section]:
    def tables(number: int) -> list[Block]:
        fit = fits[number]
        return [
            Table(_headed(fit.table2), "Table 2: the topologies."),
            Table(_headed(fit.table3), f"Table 3: {fit.topology} by the number of runs."),
        ]

    introduction = (
        "MAE is the mean absolute error. As in the paper, the test runs are those that choose the "
        "topology; they are not the held-out runs above. The paper's figures are for its own "
        "OFFBEAT runs of a fuel rod, so they show a pattern and are no target for other data."
    )
    plots = per_output(outputs, lambda number: _error_plots(fits[number].errors, outputs[number]))
    return [
        Section("The paper's tables", [introduction, *per_output(outputs, tables)]),
        Section("The paper's error plots", plots),
    ]


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table[[column for column in HEADINGS if column in table]].rename(columns=HEADINGS)


def _error_plots(errors: pd.DataFrame, name: str) -> list[Block]:
    shown = errors.iloc[shown_rows(errors["error"].to_numpy())]
    traces = [
        dots(rows["actual"].to_numpy(), rows["error"].to_numpy(), label, colour)
        for rows, label, colour in (
            (shown[~shown["trained"]], "Other runs", BLUE),
            (shown[shown["trained"]], "Training runs", ORANGE),
        )
    ]
    layout = {
        "xaxis": axis(f"Actual {name}"),
        "yaxis": axis("Predicted minus actual", zeroline=True, zerolinecolor=GREY),
    }
    caption = (
        f"Figure 4: the network that learned from {errors['trained'].sum():,} runs, applied to "
        f"{len(errors):,}."
    )
    if len(shown) < len(errors):
        caption += f" {len(shown):,} are shown, the worst among them."
    return [
        Figure(traces, layout, caption),
        error_histogram(errors["error"].to_numpy(), name, "All errors of that network."),
    ]
