"""The virtual camera's SFNC features: their GenApi description, and the registers behind it."""

from enum import IntEnum

PORT_NAME = "Port"
VENDOR = "PrintInspector"
MODEL = "VirtualPress"
VERSION = "1.0"
REGISTER_BYTES = 8
CHUNK_IDS = {"SequencerSetActive": 0x5E01, "EncoderValue": 0x5E02}
MONO8 = 0x01080001
TRIGGER_SOURCES = {"Encoder0": 0, "Software": 1}


class Register(IntEnum):
    ACQUISITION_START = 0x00
    ACQUISITION_STOP = 0x08
    TRIGGER_MODE = 0x10
    TRIGGER_SOURCE = 0x18
    TRIGGER_SOFTWARE = 0x20
    CHUNK_MODE_ACTIVE = 0x28
    ENABLE_FLASH_CHUNK = 0x30  # ChunkSelector picks this or the next
    ENABLE_ENCODER_CHUNK = 0x38


def _node(kind: str, name: str, *parts: str, **values: object) -> str:
    """The schema fixes the order of a node's elements: `parts`, then `values`."""
    body = "".join(parts) + "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())
    return f'<{kind} Name="{name}" NameSpace="Standard">{body}</{kind}>'


def _register(name: str, address: int, index: str = "", port: str = PORT_NAME, access: str = "RW") -> str:
    return _node(
        "IntReg",
        name,
        f"<Address>{address}</Address>{index}",
        Length=REGISTER_BYTES,
        AccessMode=access,
        pPort=port,
        Cachable="NoCache",
        Sign="Signed",
        Endianess="LittleEndian",
    )


def _constant(kind: str, name: str, value: object) -> str:
    return _node(kind, name, ImposedAccessMode="RO", Value=value)


def _enumeration(name: str, entries: dict[str, int], **values: object) -> str:
    return _node("Enumeration", name, *(_node("EnumEntry", key, Value=entries[key]) for key in entries), **values)


def describe(features: dict[str, str] | None = None, hidden: str = "") -> bytes:
    """A GenApi file. Every GenTL module needs one, though only the camera's has features."""
    features = features or {}
    root = _node("Category", "Root", *(f"<pFeature>{name}</pFeature>" for name in features))
    return (
        '<?xml version="1.0" encoding="utf-8"?>'
        f'<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="{MODEL}" '
        f'VendorName="{VENDOR}" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
        'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
        'ProductGuid="7d0c6f52-3b1e-4c57-9a41-52f0a8e6b913" VersionGuid="c2a91e04-68d7-4f3a-b5c8-0e7d14f9a266">'
        f"{root}{''.join(features.values())}{hidden}{_node('Port', PORT_NAME)}</RegisterDescription>"
    ).encode()


def describe_camera(serial_number: str, width_px: int, height_px: int, payload_bytes: int) -> bytes:
    constants = {
        "DeviceVendorName": VENDOR,
        "DeviceModelName": MODEL,
        "DeviceVersion": VERSION,
        "DeviceSerialNumber": serial_number,
    }
    features = {name: _constant("String", name, value) for name, value in constants.items()}
    hidden = ""

    def add(kind: str, name: str, **values: object) -> None:
        features[name] = _node(kind, name, **values)

    def choice(name: str, entries: dict[str, int], **values: object) -> None:
        features[name] = _enumeration(name, entries, **values)

    def stored(register: Register, index: str = "") -> str:
        nonlocal hidden
        hidden += _register(register.name, register, index)
        return register.name

    add("Integer", "Width", Value=width_px, Min=width_px, Max=width_px)
    add("Integer", "Height", Value=height_px, Min=height_px, Max=height_px)
    features["PayloadSize"] = _constant("Integer", "PayloadSize", payload_bytes)
    choice("PixelFormat", {"Mono8": MONO8}, Value=MONO8)
    add("Float", "ExposureTime", Value=50, Min=10, Max=10_000, Unit="us")  # the flash is shorter, and sets the light
    choice("AcquisitionMode", {"Continuous": 0}, Value=0)
    add("Command", "AcquisitionStart", pValue=stored(Register.ACQUISITION_START), CommandValue=1)
    add("Command", "AcquisitionStop", pValue=stored(Register.ACQUISITION_STOP), CommandValue=1)
    choice("TriggerSelector", {"FrameStart": 0}, Value=0)
    choice("TriggerMode", {"Off": 0, "On": 1}, pValue=stored(Register.TRIGGER_MODE))
    choice("TriggerSource", TRIGGER_SOURCES, pValue=stored(Register.TRIGGER_SOURCE))
    add("Command", "TriggerSoftware", pValue=stored(Register.TRIGGER_SOFTWARE), CommandValue=1)
    add("Boolean", "ChunkModeActive", pValue=stored(Register.CHUNK_MODE_ACTIVE))
    choice("ChunkSelector", {name: index for index, name in enumerate(CHUNK_IDS)}, Value=0, pSelected="ChunkEnable")
    selected = f'<pIndex Offset="{REGISTER_BYTES}">ChunkSelector</pIndex>'
    add("Boolean", "ChunkEnable", pValue=stored(Register.ENABLE_FLASH_CHUNK, selected))
    for name, chunk_id in CHUNK_IDS.items():
        features[f"Chunk{name}"] = _register(f"Chunk{name}", 0, port=f"{name}Port", access="RO")
        hidden += _node("Port", f"{name}Port", ChunkID=f"{chunk_id:X}")
    return describe(features, hidden)
