"""The kinds of simulator, behind one contract, and the processes in which they run."""
