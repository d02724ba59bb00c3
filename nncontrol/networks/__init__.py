"""Network layers and learning rules, shared by every learner.

Each network is an ordinary object, and is compiled when a block returns it from `start`.
"""

from nncontrol.networks.bp import BPNetwork, Dense
from nncontrol.networks.cmac import CMAC
from nncontrol.networks.pid import PIDNetwork
from nncontrol.networks.rbf import RBFNetwork

__all__ = ["CMAC", "BPNetwork", "Dense", "PIDNetwork", "RBFNetwork"]
