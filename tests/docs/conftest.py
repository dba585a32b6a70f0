from tests.pipeline.engine.conftest import empty_home, home, untracked

__all__ = ["empty_home", "home", "untracked"]
