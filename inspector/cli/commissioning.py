"""Commands that get a line ready: from its cameras to good prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from acquisition.errors import InputError, naming_the_file
from inspector.cli.options import Config, load

if TYPE_CHECKING:
    from acquisition.settings import RigSettings

Producer = Annotated[Path | None, Option(metavar="FILE", help="Another producer or virtual press than the config's.")]


def _rig(config: Path, producer: Path | None, with_calibration: bool = True) -> "RigSettings":
    rig = load(config, with_calibration).rig
    return rig.model_copy(update={"producer": producer.absolute()}) if producer else rig


def cameras(
    config: Annotated[Path | None, Argument(metavar="[CONFIG]", help="Also ask its producer.")] = None,
    producer: Annotated[Path | None, Option(metavar="FILE", help="Also ask this one.")] = None,
    save: Annotated[Path | None, Option(metavar="DIR", help="Save a frame of each camera here.")] = None,
) -> None:
    """List the cameras of every producer on GENICAM_GENTL64_PATH. Formats in brackets cannot be used."""
    from acquisition.discovery import SEARCH_PATH, devices, installed_producers

    named = [producer, load(config, with_calibration=False).rig.producer if config else None]
    producers, count = dict.fromkeys(path.resolve() for path in [*installed_producers(), *filter(None, named)]), 0
    if not producers:
        raise InputError(f"no producer on {SEARCH_PATH}; install the cameras' GenTL driver, or give --producer")
    for path in producers:
        print(path)
        try:
            for device in devices(path, save):
                count += 1
                print(f"  {device.serial_number}: {device.model}", *device.facts, sep="\n    ")
        except InputError as error:
            print(f"  {error}")
    if not count:
        raise InputError("found no camera; check their power and cables, and that they are on this host's subnet")


def doctor(
    config: Config,
    camera: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these, if others are on other hosts.")
    ] = None,
    speed_m_min: Annotated[float, Option(min=0, help="The top speed, for the links' bandwidth.")] = 50,
    seconds: Annotated[float, Option(min=0.1, max=600, help="How long to wait for each camera's captures.")] = 10,
) -> None:
    """Check this host, with the web moving and the line stopped. Exits 1 if anything needs mending."""
    from inspector.doctor import examine

    failed = False
    for check in examine(load(config, with_calibration=False), camera or [], seconds, speed_m_min):
        print(f"{'ok  ' if check.passed else 'FAIL'} {check.subject}: {check.text}", flush=True)
        failed |= not check.passed
    raise Exit(failed)


def record(
    config: Config,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    count: Annotated[int, Option(min=1, max=100_000, help="Captures from each camera.")] = 8,
    producer: Producer = None,
) -> None:
    """Save raw captures of all cameras, to calibrate from or to replay."""
    from acquisition import commissioning

    commissioning.record(_rig(config, producer, with_calibration=False), out, count)
    print(out)


def calibrate(
    config: Config,
    write_targets: Annotated[
        Path | None, Option(metavar="DIR", help="Write target.tif and proof.tif, to print.")
    ] = None,
    dark: Annotated[Path | None, Option(metavar="RECORDING", help="With the lenses capped.")] = None,
    paper: Annotated[Path | None, Option(metavar="RECORDING", help="Of moving bare paper.")] = None,
    target: Annotated[Path | None, Option(metavar="RECORDING", help="Of the printed target.tif.")] = None,
    camera: Annotated[list[str] | None, Option(metavar="NAME", help="Only these; the others are kept.")] = None,
) -> None:
    """Write the targets, or fit and store the calibration that `rig.calibration` names."""
    from acquisition.calibration import fitting
    from acquisition.calibration.target import target as draw_target
    from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
    from inspector.proof import proof_print

    rig = _rig(config, None, with_calibration=False)
    if write_targets:
        for name, draw in ("target.tif", draw_target), ("proof.tif", proof_print):
            with naming_the_file(write_targets):
                write_targets.mkdir(parents=True, exist_ok=True)
                write_cmyk(write_targets / name, draw(rig.web_width_mm), DESIGN_UM_PER_PX)
            print(write_targets / name)
        return
    if not (dark and paper and target):
        raise InputError("give --write-targets, or all of --dark, --paper and --target")
    calibration = fitting.calibrate(rig, fitting.Recordings(dark, paper, target), camera or ())
    print(f"calibration {calibration.id}")
    for name, own in calibration.cameras.items():
        lens = own.lens
        optics = (
            f"scale {lens.scale:.4f}, turned {lens.rotation_degrees:.2f}°, distortion {lens.distortion:.2%}"
            if lens
            else "straight"
        )
        fit = f"residual {own.residual_mm:.3f} mm, cross-talk {own.cross_talk:.0%}"
        print(f"  {name}: x {own.x_mm:.3f} mm, y {own.y_mm:.3f} mm, {optics}; {fit}")


def prove(
    config: Config, recording: Annotated[Path, Argument(metavar="RECORDING", help="Of the printed proof.tif.")]
) -> None:
    """Check that every camera finds the proof's known defects. Exits 1 if one does not."""
    from acquisition.recording import recorded_files
    from inspector import proof

    rig = _rig(config, None)
    recorded_files(recording, rig.cameras[0].name)
    proofs = proof.prove(rig, recording)
    for each in proofs:
        outcome = "ok  " if each.passed else "FAIL"
        print(f"{outcome} camera {each.camera}, {each.fault}: {each.found} of {each.seen}")
    raise Exit(not all(each.passed for each in proofs))


def recheck(
    config: Config,
    recipe: Annotated[Path, Argument(metavar="RECIPE")],
    good: Annotated[Path, Argument(metavar="DIR", help="Good prints from `inspector capture`, as calibrated now.")],
) -> None:
    """After a new calibration: if the recipe still passes good prints, it is stamped with that calibration."""
    from inspector import proof

    rig = load(config).rig
    proof.recheck(rig, recipe, good)
    print(f"{recipe}: holds with calibration {rig.calibration_id}")


def flat_field(config: Config, producer: Producer = None) -> None:
    """Write each camera's `flat_field` file, from bare paper that runs under the cameras."""
    from acquisition.commissioning import save_flat_field

    rig = _rig(config, producer, with_calibration=False)
    paths = {camera.name: camera.flat_field for camera in rig.cameras if camera.flat_field}
    if not paths:
        raise InputError(f"{config}: no camera names a flat_field file to write")
    for name, path in paths.items():
        save_flat_field(rig, name, path)
        print(path)


def capture(
    config: Config,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the CMYK TIFF files.")],
    count: Annotated[int, Option(min=1, max=10_000, help="Captures from each camera.")] = 10,
    producer: Producer = None,
) -> None:
    """Save captures of good print to teach from."""
    from acquisition.commissioning import save_prints

    rig = _rig(config, producer)
    for camera in rig.cameras:
        print(*save_prints(rig, camera.name, out, count), sep="\n")
