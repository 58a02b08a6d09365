"""The data files behind a spec. They are no part of its fingerprint, as only a run shows them."""

import os

from solvi_cli.binding.data_reads import DataReads
from solvi_cli.binding.named_files import Names
from solvi_cli.binding.spec_data import SpecData
from solvi_cli.spec.loader import Spec


def spec_data(spec: Spec, reads: DataReads, root: str = "") -> SpecData:
    """`reads` was made before the spec loaded. A cluster's worker has its copy under `root`."""
    code = set(map(os.path.abspath, spec.linker.originals.files))
    return SpecData(reads, str(spec.linker.folder), code, names_in(spec), root)


def names_in(spec: Spec) -> Names:
    code = [text.decode(errors="replace") for text in spec.linker.originals.code_texts.values()]
    return Names(spec.fingerprints.constants, [*code, *spec.fingerprints.expressions])
