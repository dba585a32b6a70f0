"""Calibration problems whose truth is known, for measuring coverage and speed."""

from benchmarks.problems.catalogue import PROBLEMS, scalable_problem, twin_problem
from benchmarks.problems.problem import NOISES, SHAPES, Case, Problem
from benchmarks.problems.study_folder import write_study

__all__ = ["NOISES", "PROBLEMS", "SHAPES", "Case", "Problem", "scalable_problem", "twin_problem", "write_study"]
