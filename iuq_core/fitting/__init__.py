"""Least-squares fits of specimens, alone and with shared epistemic inputs."""
