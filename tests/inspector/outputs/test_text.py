import os
from concurrent.futures import ThreadPoolExecutor

from inspector.outputs.events import UninspectedEvent
from inspector.outputs.printer import MAX_WAITING_LINES, Printer
from inspector.outputs.text import TextOutput
from tests.line_kit import place


def test_neighbouring_uninspected_patches_are_one_line(make_plant, capfd):
    output = TextOutput(1, mm_per_px=0.1)
    for row, cause in ((0, "deadline"), (1, "deadline"), (2, "encoder"), (50, "deadline")):
        box = place("left", row).core_px
        output.publish(
            UninspectedEvent(start=0, sequence=0, time=0, camera="left", cause=cause, box_px=box, box_mm=box)
        )
    output.publish(make_plant().line.status().model_copy(update={"time": 1e9}))
    output.close()
    assert capfd.readouterr().out.splitlines() == [
        "uninspected: camera left, y 0.00 to 100.00 mm, deadline",
        "uninspected: camera left, y 100.00 to 150.00 mm, encoder",
        "uninspected: camera left, y 2500.00 to 2550.00 mm, deadline",
    ]


def test_an_unread_output_holds_nothing_up_and_says_what_it_left_out():
    read_end, write_end = os.pipe()
    printer = Printer(write_end)
    for _ in range(2 * MAX_WAITING_LINES):
        printer.print("x" * 100)
    with os.fdopen(read_end) as pipe, ThreadPoolExecutor() as pool:
        closing, printed, left_out = pool.submit(printer.close), 0, 0
        while printed + left_out < 2 * MAX_WAITING_LINES:
            line = pipe.readline()
            printed += line.startswith("x")
            left_out += int(line.split()[0]) if "left out" in line else 0
        closing.result()
    os.close(write_end)
    assert (printed + left_out, left_out > 0) == (2 * MAX_WAITING_LINES, True)
