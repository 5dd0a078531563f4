"""`reactorml simulate`."""

import typer

from reactorml.cli.options import Assignments, OutFile, Params, Seed

app = typer.Typer(help="Make synthetic data with a known truth.", no_args_is_help=True)


@app.command()
def wires(
    out: OutFile, params: Params = None, assignments: Assignments = None, seed: Seed = None
) -> None:
    """Simulate copper-wire scans of a research reactor.

    The truth goes beside FILE, to NAME.truth.csv, which training never reads.
    """
    from reactorml.files.settings import load_settings
    from reactorml.simulators.wires.scans import WireSettings
    from reactorml.workflows.flux.simulate import simulate_wires

    simulate_wires(out, load_settings(WireSettings, params, assignments or (), seed=seed))


@app.command()
def fuel(
    out: OutFile, params: Params = None, assignments: Assignments = None, seed: Seed = None
) -> None:
    """Run the built-in fuel rod on a sample of its 16 inputs."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.surrogate.simulate import FuelSettings, simulate_fuel

    simulate_fuel(out, load_settings(FuelSettings, params, assignments or (), seed=seed))


@app.command()
def startup(
    out: OutFile, params: Params = None, assignments: Assignments = None, seed: Seed = None
) -> None:
    """Simulate the logs of cold start-ups, with planted operator rules."""
    from reactorml.files.settings import load_settings
    from reactorml.simulators.startup.logs import StartupSettings
    from reactorml.workflows.rules.simulate import simulate_startup

    simulate_startup(out, load_settings(StartupSettings, params, assignments or (), seed=seed))
