"""Programs as users write them: a module for each field, and the same in DaphneDSL beside it."""

from programs import finance, graphs, images, signals, simulation, statistics, tables
from programs.program import PROGRAMS

__all__ = ["PROGRAMS", "finance", "graphs", "images", "signals", "simulation", "statistics", "tables"]
