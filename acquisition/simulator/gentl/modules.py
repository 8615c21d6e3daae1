"""What all GenTL modules have in common: a handle, a port, and errors."""

from genicam import gentl

from acquisition.simulator.gentl.features import describe

Error = gentl.GC_ERROR_LIST
DESCRIPTION_ADDRESS = 0x10000


class GenTLError(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


class Module:
    """Its port serves its GenApi description."""

    def __init__(self, name: str, description: bytes | None = None) -> None:
        self.name = name
        self._description = description or describe()

    @property
    def url(self) -> str:
        return f"local:description.xml;{DESCRIPTION_ADDRESS:x};{len(self._description):x}"

    def read(self, address: int, size: int) -> bytes:
        start = address - DESCRIPTION_ADDRESS
        if not 0 <= start <= len(self._description) - size:
            raise GenTLError(Error.GC_ERR_INVALID_ADDRESS, f"nothing to read at {address:#x}")
        return self._description[start : start + size]

    def write(self, address: int, content: bytes) -> None:
        raise GenTLError(Error.GC_ERR_INVALID_ADDRESS, f"nothing to write at {address:#x}")
