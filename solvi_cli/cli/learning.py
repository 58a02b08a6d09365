"""Loading a spec for a command that saves what it learns."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from solvi_cli.binding.data_reads import DataReads
from solvi_cli.binding.spec_data import SpecData
from solvi_cli.cli.option_groups import Models
from solvi_cli.spec.data import spec_data
from solvi_cli.spec.loader import Spec, load_spec


@contextmanager
def spec_and_data(
    path: Path, models: Models, learned: bool = True
) -> Iterator[tuple[Spec, SpecData]]:
    """The data files that the spec reads meanwhile are what the result is valid for."""
    with closing(models.gateway()) as gateway, closing(DataReads()) as reads:
        spec = load_spec(path, gateway, learned=learned)
        yield spec, spec_data(spec, reads)
