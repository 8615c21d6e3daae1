"""Carrying out commands."""

from math import ceil

from acquisition.errors import InputError
from inspector.line.line import Line
from inspector.line.plan import BEFORE_ALL
from inspector.outputs import commands as c
from inspector.outputs.commands import CommandRefusedError, Order, Reply
from inspector.store.batch import LabelRow

NOTICE_SECONDS = 0.5  # for the cameras to hear of a change
TRIGGER_SECONDS = 0.25  # a trigger must be this old, and the next twice as far off, to be sure which one is meant

_UNRECORDED = (c.Heartbeat, c.AcknowledgeResults, c.GetState, c.Replay)


def obey(line: Line, order: Order, store_works: bool) -> Reply:
    command, memory = order.command, line.memory
    if order.number is not None and order.number == memory.command_number:
        return Reply()
    try:
        if not (store_works or isinstance(command, _UNRECORDED)):
            raise CommandRefusedError("store", "the store cannot be written")
        reply = _carry_out(line, order)
    except CommandRefusedError as error:
        reply = Reply(error=error.reason, message=str(error))
    if order.number is not None:
        memory.command_number, memory.command_error = order.number, reply.error_number
        if not store_works:  # it changed nothing, and no commit is coming
            line.committed_command = order.number, reply.error_number
    if store_works and not isinstance(command, (*_UNRECORDED, CommandRefusedError)):
        detail = command.model_dump_json(exclude={"command", "by"}, exclude_none=True)
        what, detail = (command.what, command.detail) if isinstance(command, c.Note) else (command.command, detail)
        line.audit(_who(order), what, detail + (f" refused: {reply.message}" if reply.error else ""))
    return reply


def _who(order: Order) -> str:
    person = order.command.by if isinstance(order.command, c.Audited) else None
    return f"{person} via {order.who}" if person else order.who


def _carry_out(line: Line, order: Order) -> Reply:
    match command := order.command:
        case CommandRefusedError():
            raise command
        case c.Heartbeat(speed_mm_per_second=speed):
            line.controller_heard_at = line.now
            line.motion.on_speed(None if speed is None else speed / line.mm_per_px, order.at)
        case c.AcknowledgeResults():
            line.marks.acknowledge(command.id)
        case c.Reset():
            line.marks.reset()
        case c.Latch():
            line.marks.latch(command.counts, _latched_row_px(line, command, order.at))
        case c.WatchOnly():
            if line.config.watch_only and not command.on:
                raise CommandRefusedError("malformed", "the config sets watch_only")
            line.marks.state.watch_only = command.on
            line.marks.state.protecting &= not command.on
        case c.PrepareJob():
            try:
                line.memory.next_job = line.jobs.read(command.job, command.version)
            except InputError as error:
                raise CommandRefusedError("unknown_job", str(error)) from error
        case c.AcknowledgeAlarm():
            line.alarms.acknowledge(command.id, line.batch)
        case c.ShelveAlarm():
            line.alarms.shelve(command.id, command.seconds, line.batch)
        case c.LabelDefect():
            if not line.store.has_defect(command.id):
                raise CommandRefusedError("unknown_defect", f"the store has no defect {command.id}")
            line.batch.labels.append(
                LabelRow(command.id, command.label, command.note, command.by or order.who, order.at)
            )
        case c.AtPosition():
            return _plan(line, command, _row_px(line, command, order.at))
    return Reply()


def _plan(line: Line, command: c.AtPosition, y_px: int) -> Reply:
    result = None
    match command:
        case c.StartRoll():
            line.plan.start_roll(y_px, command.name)
        case c.EndRoll():
            line.plan.start_roll(y_px, "")
        case c.SetUp():
            line.plan.setups.change(y_px, command.on)
        case c.ChangeJob():
            if (job := line.memory.next_job) is None or job.number != command.job:
                raise CommandRefusedError("not_prepared", f"prepare job {command.job} first")
            line.jobs.require(job, line.now)
            line.plan.jobs.change(y_px, job)
            line.memory.next_job = None
        case c.FireTestMark():
            _require_latch(line)
            if y_px == BEFORE_ALL:
                raise CommandRefusedError("speed", "move the web first, or give a position")
            line.marks.marker_px = None
            result = line.marks.test_mark(y_px, line.plan.rolls.at(y_px).id)
            line.batch.events.append(result)
    return Reply(at_mm=None if y_px == BEFORE_ALL else round(y_px * line.mm_per_px, 3), result=result)


def _require_latch(line: Line) -> None:
    if not line.marks.latched:
        raise CommandRefusedError("not_latched", "latch the encoder count first")


def _row_px(line: Line, command: c.AtPosition, at: float) -> int:
    front_px = line.ledger.front_px
    if command.at_counts is not None:
        _require_latch(line)
        y_px = line.marks.row_px(command.at_counts, front_px or 0)
    elif command.at_mm is not None:
        y_px = round(command.at_mm / line.mm_per_px)
    else:
        ahead_px = max(line.motion.px_per_second(at), 0) * NOTICE_SECONDS
        return BEFORE_ALL if front_px is None else front_px + ceil(ahead_px)
    if front_px is not None and y_px < front_px:
        raise CommandRefusedError("passed", f"the cameras have seen up to {front_px * line.mm_per_px:.0f} mm already")
    return y_px


def _latched_row_px(line: Line, command: c.Latch, at: float) -> float:
    latest, speed = line.motion.latest, abs(line.motion.px_per_second(at))
    if latest is None or line.motion.slipping:
        raise CommandRefusedError("speed", "no capture has shown where the web is; move it, and check the encoder")
    age_seconds = at - latest.at
    if command.at_trigger:
        if age_seconds < TRIGGER_SECONDS or speed * (age_seconds + 2 * TRIGGER_SECONDS) > line.pitch_px:
            raise CommandRefusedError("speed", "triggers come too fast to tell which one is meant; crawl or stop")
        return latest.y_px
    if not speed or speed * (age_seconds - TRIGGER_SECONDS) > 2 * line.pitch_px:
        raise CommandRefusedError(
            "speed", "between captures the position is not known; move the web, or latch at_trigger"
        )
    return line.motion.position_px(at) or latest.y_px
