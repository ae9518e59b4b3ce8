from ml.node.models.prior import Model

__all__ = ["Model"]
