"""What the OPC UA server holds."""

from typing import get_args

from asyncua import ua

from inspector.outputs.events import Fault, ResultEvent, StateEvent

Type = ua.VariantType

# Each with its value before the line service has told its state.
VARIABLES: dict[str, tuple[ua.VariantType, object]] = {
    "State": (Type.String, "Preoperational"),
    "AutomaticState": (Type.String, "Initialized"),
    "Ready": (Type.Boolean, False),
    "Fault": (Type.Boolean, True),
    "FaultBits": (Type.UInt16, 1),
    "FaultReasons": (Type.String, "starting"),
    "StopRequested": (Type.Boolean, False),
    "WatchOnly": (Type.Boolean, False),
    "Setup": (Type.Boolean, False),
    "Latched": (Type.Boolean, False),
    "ClearedValid": (Type.Boolean, False),
    "ClearedCounts": (Type.UInt32, 0),
    "PositionCounts": (Type.UInt32, 0),
    "RollId": (Type.UInt32, 0),
    "RollName": (Type.String, ""),
    "Job": (Type.UInt16, 0),
    "RecipeHash": (Type.String, ""),
    "NextJob": (Type.UInt16, 0),
    "NextRecipeHash": (Type.String, ""),
    "NextJobReady": (Type.Boolean, False),
    "LastResultId": (Type.UInt32, 0),
    "UnacknowledgedAlarms": (Type.UInt32, 0),
    "ServerHeartbeat": (Type.UInt32, 0),
}
RESULT_FIELDS = {
    "ResultId": Type.UInt32,
    "Action": Type.String,
    "Origin": Type.String,
    "FromCounts": Type.UInt32,
    "ToCounts": Type.UInt32,
    "Late": Type.Boolean,
    "WatchOnly": Type.Boolean,
    "XMm": Type.Double,
    "WidthMm": Type.Double,
    "DefectId": Type.UInt32,
    "Kind": Type.String,
    "Ink": Type.String,
    "Grade": Type.String,
    "Cause": Type.String,
    "RollId": Type.UInt32,
}

_AT = ("HasPosition", "has_position", Type.Boolean), ("AtCounts", "at_counts", Type.UInt32)
_JOB, _ON = ("Job", "job", Type.UInt16), ("On", "on", Type.Boolean)
# The command, and each argument's name, key and type.
METHODS: dict[str, tuple[str, list[tuple[str, str, ua.VariantType]]]] = {
    "Heartbeat": (
        "heartbeat",
        [("HasSpeed", "has_speed", Type.Boolean), ("SpeedMmPerSecond", "speed_mm_per_second", Type.Double)],
    ),
    "Reset": ("reset", []),
    "Latch": ("latch", [("Counts", "counts", Type.UInt32), ("AtTrigger", "at_trigger", Type.Boolean)]),
    "TestMark": ("test_mark", [*_AT]),
    "PrepareJob": ("prepare_job", [_JOB]),
    "ChangeJob": ("change_job", [_JOB, *_AT]),
    "StartRoll": ("start_roll", [("Name", "name", Type.String), *_AT]),
    "EndRoll": ("end_roll", [*_AT]),
    "SetSetup": ("setup", [_ON, *_AT]),
    "SetWatchOnly": ("watch_only", [_ON]),
}


def argument(name: str, kind: ua.VariantType) -> ua.Argument:
    return ua.Argument(Name=ua.String(name), DataType=ua.NodeId(ua.Int32(kind.value)), ValueRank=ua.Int32(-1))


def state_values(state: StateEvent, beats: int) -> dict[str, object]:
    """The count of results comes before the cleared position, so that none is missed by who reads them in turn."""
    return {
        "LastResultId": state.last_result % 2**32,
        "State": state.state,
        "AutomaticState": state.automatic_state,
        "Ready": state.ready,
        "Fault": bool(state.faults),
        "FaultBits": sum(1 << get_args(Fault).index(fault) for fault in state.faults),
        "FaultReasons": ",".join(state.faults),
        "StopRequested": state.stop_requested,
        "WatchOnly": state.watch_only,
        "Setup": state.setup,
        "Latched": state.latched,
        "ClearedCounts": state.cleared_counts or 0,
        "ClearedValid": state.cleared_counts is not None,
        "PositionCounts": state.position_counts or 0,
        "RollId": state.roll,
        "RollName": state.roll_name,
        "Job": state.job,
        "RecipeHash": state.recipe,
        "NextJob": state.next_job or 0,
        "NextRecipeHash": state.next_recipe or "",
        "NextJobReady": state.next_job_ready,
        "UnacknowledgedAlarms": state.unacknowledged_alarms,
        "ServerHeartbeat": beats % 2**32,
    }


def result_values(result: ResultEvent) -> dict[str, object]:
    """In the order of `RESULT_FIELDS`. Every event has a Severity and a source already."""
    values = (
        result.id % 2**32,
        result.action,
        result.source,
        result.from_counts,
        result.to_counts,
        result.late,
        result.watch_only,
        result.box_mm[0],
        result.box_mm[2],
        (result.defect or 0) % 2**32,
        result.kind or "",
        result.ink or "",
        result.severity or "",
        result.cause or "",
        result.roll,
    )
    return dict(zip(RESULT_FIELDS, values, strict=True))
