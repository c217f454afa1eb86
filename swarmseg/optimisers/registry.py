"""Every optimiser that works on any problem. One line here makes it a clustering method too."""

from swarmseg.optimisers import pso
from swarmseg.optimisers.base import Optimiser

OPTIMISERS: dict[str, type[Optimiser]] = {
    "pso": pso.ParticleSwarm,
}
