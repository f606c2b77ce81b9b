"""The whole `check` job: distances, shifts, ranges, arcs and the verdict."""

from robustbn.analysis.check_result import Answer, Check, CheckOptions

__all__ = ["Answer", "Check", "CheckOptions"]
