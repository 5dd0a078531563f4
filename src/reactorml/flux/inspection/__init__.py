"""Telling a bad scan from a good one, and repairing it."""

from reactorml.flux.inspection.peers import check_peers
from reactorml.flux.inspection.result import Check
from reactorml.flux.inspection.scans import check_scans
from reactorml.flux.inspection.settings import CheckSettings

__all__ = ["Check", "CheckSettings", "check_peers", "check_scans"]
