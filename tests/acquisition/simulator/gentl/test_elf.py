import ctypes

import pytest

from acquisition.errors import InputError
from acquisition.simulator.gentl.elf import shared_library, this_machine


def test_the_loader_finds_every_python_function_by_name(tmp_path):
    callbacks = {f"add{n}": ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(n.__add__) for n in range(70)}
    addresses = {name: ctypes.cast(callback, ctypes.c_void_p).value for name, callback in callbacks.items()}
    (tmp_path / "adders.so").write_bytes(shared_library(addresses, this_machine()))
    library = ctypes.CDLL(str(tmp_path / "adders.so"))
    assert [library[name](100) for name in callbacks] == list(range(100, 170))
    assert not hasattr(library, "add70")


@pytest.mark.parametrize(
    ("function", "answer"), [("machine", "riscv64"), ("libc_ver", ("", "")), ("libc_ver", ("glibc", "2.17"))]
)
def test_other_systems_are_refused(monkeypatch, function, answer):
    monkeypatch.setattr(f"platform.{function}", lambda: answer)
    with pytest.raises(InputError, match="needs 64-bit Linux"):
        this_machine()
