from guardgen.hosts.triton.host import TritonHost

__all__ = ["TritonHost"]
