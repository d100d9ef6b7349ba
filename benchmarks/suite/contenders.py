"""What the suite measures: every feature through each interface that has it, and the peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import pyrecon
from benchmarks import peers
from benchmarks.suite.interfaces import ANSWER, MODEL, Call, Command, Inputs, Native

INTERFACES = ("Python", "command", "C++", "peer")
_REPAIR, _UPSCALE = "repair {given} -o {answer}", "upscale {given} -o {answer}"


@dataclass(frozen=True)
class Contender:
    task: str
    name: str
    interface: str
    way: Call | Command | Native
    training: str | None = None  # the line that makes its model beforehand


def _feature(
    task: str, name: str, call: Call, command: Command | None, plan: str | None = None, training: str | None = None
) -> Iterator[Contender]:
    for interface, way in zip(INTERFACES, (call, command, plan and Native(plan)), strict=False):
        if way:
            yield Contender(task, name, interface, way, training)


def _peer(task: str, name: str, function: Callable[[np.ndarray], np.ndarray], by_snapshot: bool = False) -> Contender:
    whole = peers.per_snapshot(function) if by_snapshot else function
    return Contender(task, name, "peer", Call(lambda inputs: whole(inputs.given), _as_it_is, by_snapshot))


def _as_it_is(outcome: np.ndarray, _: Inputs) -> np.ndarray:
    return outcome


def _repair(inputs: Inputs, method: str = "auto", **options: Any) -> Any:
    return pyrecon.repair(inputs.given, method, axes=inputs.axes, **options)


def _methods(*names: str) -> Iterator[tuple[str, dict[str, Any], str]]:
    """(name, arguments in Python, the same on the command line)."""
    for method in names:
        rank = {"rank": peers.RANK} if method in ("svd", "hosvd") else {}
        options = {"method": method, **rank}
        flags = " ".join(f"--{key} {value}" for key, value in options.items())
        yield method + f", rank {peers.RANK}" * bool(rank), options, flags


def _repairs() -> Iterator[Contender]:
    for name, options, flags in _methods("auto", "kriging", "linear", "svd", "hosvd"):
        plan = "fill" if name == "linear" else None
        yield from _feature("repair", name, Call(partial(_repair, **options)), Command(f"{_REPAIR} {flags}"), plan)
    yield _peer("repair", f"TensorLy, rank {peers.RANK}", peers.tensorly_tucker)
    yield _peer("repair", "pyDINEOF", peers.pydineof)
    yield _peer("repair", "SciPy linear", peers.scipy_snapshot, by_snapshot=True)
    yield _peer("repair", "OpenPIV", peers.openpiv_snapshot, by_snapshot=True)
    yield _peer("repair", "scikit-image", peers.biharmonic_snapshot, by_snapshot=True)
    yield Contender("repair", "memory copy", "peer", Call(lambda inputs: inputs.given.copy("K"), None))

    denoise = Command("repair {given} -o out/data.npy --denoised {answer}")
    yield from _feature("denoise", "auto", Call(lambda inputs: _repair(inputs).denoised, _as_it_is), denoise)
    yield _peer("denoise", "SciPy Gaussian filter", peers.gaussian_filter)
    yield from _feature("outliers", "auto", Call(partial(_repair, outliers=True)), Command(f"{_REPAIR} --outliers"))
    yield _peer("outliers", "OpenPIV", peers.openpiv_outliers, by_snapshot=True)


def _upscalings() -> Iterator[Contender]:
    def upscale(inputs: Inputs, **options: Any) -> Any:
        return pyrecon.upscale(inputs.given, inputs.factor, axes=inputs.axes, **options)

    def zoom(inputs: Inputs, order: int) -> np.ndarray:
        return peers.per_snapshot(partial(peers.zoom_snapshot, factor=inputs.factor, order=order))(inputs.given)

    for name, options, flags in _methods("auto", "cubic", "linear", "svd", "hosvd"):
        command, plan = Command(f"{_UPSCALE} --factor {{factor}} {flags}"), "cubic" if name == "cubic" else None
        yield from _feature("upscale", name, Call(partial(upscale, **options)), command, plan)
    for order in 3, 1:
        call = Call(partial(zoom, order=order), _as_it_is, by_snapshot=True)
        yield Contender("upscale", f"SciPy zoom, order {order}", "peer", call)


def _models() -> Iterator[Contender]:
    def fit(inputs: Inputs, method: str) -> Any:
        if method == "basis":
            return pyrecon.fit_basis(inputs.examples, axes=inputs.axes)
        return pyrecon.train(inputs.examples, inputs.factor, method, axes=inputs.axes)

    def apply(model: Any, inputs: Inputs) -> np.ndarray:
        return (model.repair if isinstance(model, pyrecon.Basis) else model.upscale)(inputs.given).data

    saved = Call(lambda inputs: apply(pyrecon.load_model(MODEL), inputs), _as_it_is)
    for method in "auto", "linear", "twin_decoder", "basis":
        task, use, factor = ("basis", _REPAIR, "") if method == "basis" else ("learn", _UPSCALE, "--factor {factor}")
        training = f"train {{examples}} --method {method} {factor} -o {{model}} --overwrite"
        applying, plan = f"{use} --model {{model}}", str(MODEL) if method in ("linear", "basis") else None
        fitting = Call(partial(fit, method=method), apply)
        yield from _feature(task, f"{method}, training", fitting, Command(training, applying))
        yield from _feature(task, f"{method}, applying", saved, Command(applying), plan, training)


def _decompositions() -> Iterator[Contender]:
    def decompose(inputs: Inputs, name: str) -> Any:
        return getattr(pyrecon, name)(inputs.given, rank=peers.RANK)

    def expand(modes: Any, inputs: Inputs) -> np.ndarray:
        return (modes() if callable(modes) else modes.reconstruct()).reshape(inputs.given.shape)

    for name in "svd", "hosvd":
        yield from _feature("decompose", name, Call(partial(decompose, name=name), expand), None)
    yield Contender("decompose", "NumPy svd", "peer", Call(lambda inputs: peers.numpy_svd(inputs.given), expand))
    yield Contender("decompose", "TensorLy", "peer", Call(lambda inputs: peers.tensorly_modes(inputs.given), expand))


def _files() -> Iterator[Contender]:
    """What goes around a method. The method is the quickest, so that the rest shows."""

    def source(inputs: Inputs) -> Any:
        return inputs.folder / ANSWER.name

    def netcdf(inputs: Inputs) -> None:
        pyrecon.write("out/out.nc", pyrecon.repair(pyrecon.read(source(inputs), axes=inputs.axes), "linear"))

    def report(inputs: Inputs) -> None:
        pyrecon.write_report("out/out.html", _repair(inputs, "linear"))

    def batch(inputs: Inputs) -> None:
        pyrecon.batch.repair([source(inputs)], ANSWER.parent, method="linear", axes=inputs.axes)

    def in_chunks(inputs: Inputs) -> None:
        field = pyrecon.read(source(inputs), axes=inputs.axes)
        pyrecon.write(ANSWER, pyrecon.in_chunks(pyrecon.repair, field, memory="1GB", method="linear"))

    def evaluate(inputs: Inputs) -> None:
        pyrecon.evaluate(inputs.given, ["linear"], gaps="random", axes=inputs.axes)

    def written(*_: Any) -> np.ndarray:
        return np.load(ANSWER, mmap_mode="r")

    for name, call, line in (
        ("to NetCDF", Call(netcdf, None), "repair {given} -o out/out.nc"),
        ("report", Call(report, None), "repair {given} -o out/out.npy --report out/out.html"),
        ("batch", Call(batch, written), f"batch repair {{given}} -o {ANSWER.parent}"),
        ("within 1 GB", Call(in_chunks, written), f"{_REPAIR} --memory 1GB"),
        ("evaluate", Call(evaluate, None), "evaluate {given} --gaps random"),
    ):
        yield from _feature("files", name, call, Command(f"{line} --method linear"))
    yield Contender("files", "info", "command", Command("info {given}"))


CONTENDERS = [*_repairs(), *_upscalings(), *_models(), *_decompositions(), *_files()]
