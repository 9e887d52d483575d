from tests.support.archives import archive, postgresql

__all__ = ["archive", "postgresql"]
