from tests.tenants.nodes.conftest import ask, bought, running

__all__ = ["ask", "bought", "running"]
