"""The line's state, as controllers are told it."""

import time
from typing import Literal

from inspector.line.line import Line
from inspector.outputs.events import Fault, StateEvent


def _named(faults: list[Fault]) -> Literal["Preoperational", "Operational", "Error", "Halted"]:
    if "stopped" in faults:
        return "Halted"
    if "starting" in faults:
        return "Preoperational"
    return "Error" if faults else "Operational"


def state_of(line: Line, *more_faults: Fault) -> StateEvent:
    faults, marks, memory, motion, at = line.faults(*more_faults), line.marks, line.memory, line.motion, time.time()
    here_px, cleared_px, speed = line.here_px, line.committed_cleared_px, motion.px_per_second(at)
    position_px = motion.position_px(at) if speed or not motion.latest else motion.latest.y_px
    roll, job, setup = line.plan.rolls.at(here_px), line.plan.jobs.at(here_px), line.plan.setups.at(here_px)
    running: Literal["ContinuousExecution", "Ready"] = "ContinuousExecution" if speed else "Ready"
    return StateEvent(
        state=_named(faults),
        automatic_state="Initialized" if setup or "starting" in faults else running,
        ready=not (faults or setup or marks.watch_only),
        faults=faults,
        stop_requested=marks.state.stop_requested and not marks.watch_only,
        watch_only=marks.watch_only,
        setup=setup,
        latched=marks.latched,
        cleared_mm=line.to_mm(cleared_px),
        cleared_counts=None
        if cleared_px is None or not marks.latched
        else marks.counts(cleared_px, at_the_marker=True),
        position_mm=line.to_mm(position_px),
        position_counts=None if position_px is None or not marks.latched else marks.counts(position_px),
        speed_mm_per_second=round(speed * line.mm_per_px, 3),
        roll=roll.id,
        roll_name=roll.name,
        job=job.number,
        recipe=job.recipe,
        next_job=memory.next_job.number if memory.next_job else None,
        next_recipe=memory.next_job.recipe if memory.next_job else None,
        next_job_ready=memory.next_job is not None and line.jobs.all_hold(memory.next_job, line.now),
        last_result=line.committed_result,
        unacknowledged_alarms=line.alarms.unacknowledged,
        command_number=line.committed_command[0],
        command_error=line.committed_command[1],
    )
