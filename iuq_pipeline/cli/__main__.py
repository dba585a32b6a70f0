"""`python -m iuq_pipeline.cli` is `iuq`."""

from iuq_pipeline.cli import main

if __name__ == "__main__":
    main()
