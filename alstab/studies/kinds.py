"""The kinds of study that the worker runs."""

from typing import Any

from alstab.studies.active import Active
from alstab.studies.ensembles import Ensembles
from alstab.studies.experiment import Experiment
from alstab.studies.null import Null
from alstab.studies.resample import Resample

KINDS: dict[str, type[Experiment[Any]]] = {
    "active": Active,
    "ensembles": Ensembles,
    "resample": Resample,
    "null": Null,
}
