"""Local climate zones from satellite patches: trains ResNet-20 on So2Sat LCZ42, and scores it.

python examples/so2sat.py                                       makes up a small data set
python examples/so2sat.py testing.h5 --train training.h5        trains, and resumes if it was stopped
python examples/so2sat.py testing.csv --weights so2sat.safetensors --memory 1G       only scores

An HDF5 file has `sen1` and `sen2`, each patches x 32 x 32 x bands, and a one-hot `label`. A row of a CSV file
has the class, from 0 to 16, and then one such patch. Either may be far larger than memory.
"""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import tempe as tp
from tempe import nn

Arrays = dict[str, tp.Array]

SIDE = 32
ZONES = (
    *("compact high-rise", "compact mid-rise", "compact low-rise", "open high-rise", "open mid-rise"),
    *("open low-rise", "lightweight low-rise", "large low-rise", "sparsely built", "heavy industry"),
    *(
        "dense trees",
        "scattered trees",
        "bush or scrub",
        "low plants",
        "rock or paved",
        "soil or sand",
        "water",
    ),
)
# The names are those of a PyTorch model in the manner of torchvision. Each block has channels and a stride.
BLOCKS = {f"layer{i + 1}.{j}": (16 << i, 2 if i > 0 and j == 0 else 1) for i in range(3) for j in range(3)}
STEPS_BETWEEN_CHECKPOINTS = 100
ACCURACY = """
    SELECT name AS zone, count(*) AS patches, round(avg((guess = truth)::INTEGER), 3) AS accuracy
    FROM scored JOIN zones ON truth = number GROUP BY number, name ORDER BY number
"""


class Patches(NamedTuple):
    """Arrays as they lie in a file, and what makes images and classes of them, or of any of their rows."""

    stored: Sequence[tp.Array]
    unpack: Callable[..., tuple[tp.Array, tp.Array]]


def read(path: Path, sensors: Sequence[str]) -> Patches:
    if ".csv" not in path.suffixes:
        stored = [tp.read(path, variable=name) for name in ("label", *sensors)]
        shapes = [x.shape for x in stored]
        if shapes[0][1:] != (len(ZONES),) or any(
            x.ndim != 4 or x.shape[:3] != (len(stored[0]), SIDE, SIDE) for x in stored[1:]
        ):
            raise ValueError(
                f"{path}: label and {', '.join(sensors)} are {shapes}, which is not So2Sat's layout"
            )
        return Patches(stored, lambda label, *bands: (tp.concat(bands, axis=3), tp.argmax(label, axis=1)))
    table = tp.read_matrix(path, dtype=tp.float32)
    if table.shape[1] == 1 or table.shape[1] % SIDE**2 != 1:
        raise ValueError(
            f"{path}: a row needs a class and {SIDE} x {SIDE} x bands numbers, not {table.shape[1]}"
        )
    return Patches([table], lambda x: (x[:, 1:].reshape(len(x), SIDE, SIDE, -1), x[:, 0].astype(tp.int64)))


def new_model(images: tp.Array, seed: int) -> tuple[Arrays, Arrays]:
    """The weights that are learnt, and the statistics: of each band, and of each layer's results."""
    rng, weights = tp.random.default_rng(seed), {}
    mean, deviation = tp.compute(images.mean(axis=(0, 1, 2)), images.std(axis=(0, 1, 2)))
    if not tp.isfinite(deviation).all():
        raise ValueError("the training patches hold values that are missing or infinite")
    statistics = {
        "bands.mean": mean.astype(tp.float32),
        "bands.deviation": tp.where(deviation > 0, deviation, 1).astype(tp.float32),
    }

    def add(conv: str, norm: str, outputs: int, inputs: int, size: int) -> None:
        weights[f"{conv}.weight"] = nn.he_normal((outputs, inputs, size, size), rng)
        weights[f"{norm}.weight"], statistics[f"{norm}.running_var"] = tp.ones((2, outputs), tp.float32)
        weights[f"{norm}.bias"], statistics[f"{norm}.running_mean"] = tp.zeros((2, outputs), tp.float32)

    add("conv1", "bn1", 16, images.shape[3], 3)
    for block, (channels, stride) in BLOCKS.items():
        add(f"{block}.conv1", f"{block}.bn1", channels, channels // stride, 3)
        add(f"{block}.conv2", f"{block}.bn2", channels, channels, 3)
        if stride > 1:
            add(f"{block}.downsample.0", f"{block}.downsample.1", channels, channels // stride, 1)
    weights["fc.weight"] = nn.glorot_uniform((len(ZONES), 64), rng)
    weights["fc.bias"] = tp.zeros(len(ZONES), tp.float32)
    return weights, statistics


def standardised(images: tp.Array, statistics: Arrays) -> tp.Array:
    """From channels last, as they are stored, to channels first."""
    if images.shape[3] != len(statistics["bands.mean"]):
        raise ValueError(
            f"the patches have {images.shape[3]} bands, and the weights {len(statistics['bands.mean'])}"
        )
    x = (images.astype(tp.float32) - statistics["bands.mean"]) / statistics["bands.deviation"]
    return tp.permute_dims(x, (0, 3, 1, 2))


def augmented(images: tp.Array, rng: tp.random.Generator) -> tp.Array:
    """Each image in one of its eight mirrored and rotated forms."""
    down, across, diagonal = rng.random((3, len(images), 1, 1, 1)) < 0.5
    images = tp.where(down, images[:, ::-1], images)
    images = tp.where(across, images[:, :, ::-1], images)
    return tp.where(diagonal, images.swapaxes(1, 2), images).compute()


def resnet20(weights: Arrays, statistics: Arrays, x: tp.Array, training: bool) -> tuple[tp.Array, Arrays]:
    """The score of each class, and the statistics after this batch."""
    after = dict(statistics)

    def unit(x: tp.Array, conv: str, norm: str, stride: int = 1) -> tp.Array:
        filters = weights[f"{conv}.weight"]
        x = nn.conv2d(x, filters, stride=stride, padding=filters.shape[3] // 2)
        mean, var = f"{norm}.running_mean", f"{norm}.running_var"
        parts = weights[f"{norm}.weight"], weights[f"{norm}.bias"], statistics[mean], statistics[var]
        if not training:
            return nn.batch_norm(x, *parts)
        x, after[mean], after[var] = nn.batch_norm_training(x, *parts)
        return x

    x = nn.relu(unit(x, "conv1", "bn1"))
    for block, (_, stride) in BLOCKS.items():
        y = unit(nn.relu(unit(x, f"{block}.conv1", f"{block}.bn1", stride)), f"{block}.conv2", f"{block}.bn2")
        x = nn.relu(
            y + (unit(x, f"{block}.downsample.0", f"{block}.downsample.1", stride) if stride > 1 else x)
        )
    return nn.linear(x.mean(axis=(2, 3)), weights["fc.weight"], weights["fc.bias"]), after


def loss(weights: Arrays, statistics: Arrays, x: tp.Array, classes: tp.Array) -> tuple[tp.Array, Arrays]:
    scores, statistics = resnet20(weights, statistics, x, training=True)
    return nn.cross_entropy(scores, classes), statistics


def show_progress(share: float, note: str) -> None:
    """A bar that the next one replaces. With no note, it blanks the line."""
    if sys.stderr.isatty():
        text = f"[{'#' * int(30 * share):.<30}] {note}" if note else ""
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def train(patches: Patches, options: argparse.Namespace) -> Arrays:
    images = patches.unpack(*patches.stored)[0]
    if len(images) < options.batch:
        raise ValueError(f"{len(images)} patches do not fill a batch of {options.batch}")
    weights, statistics = new_model(images, options.seed)
    optimiser = nn.SGD(weights, options.rate, momentum=0.9, weight_decay=1e-4, nesterov=True)
    run = {name: getattr(options, name) for name in ("batch", "epochs", "rate", "seed")} | {
        "patches": len(images)
    }
    checkpoint = options.weights.with_suffix(".checkpoint.safetensors")

    def state() -> dict[str, object]:
        return {"run": run, "weights": weights, "statistics": statistics, "optimiser": optimiser.state}

    if checkpoint.exists():
        saved = nn.load(checkpoint, like=state())
        if saved["run"] != run:
            raise ValueError(f"{checkpoint} is of another run, {saved['run']}: delete it to start afresh")
        weights, statistics, optimiser.state = saved["weights"], saved["statistics"], saved["optimiser"]
        print(f"Resuming after step {optimiser.steps}")

    batches = tp.batches(
        *patches.stored,
        size=options.batch,
        seed=options.seed,
        epochs=options.epochs,
        start=optimiser.steps,
        drop_last=True,
    )
    steps, began, first = options.epochs * batches.per_epoch, time.monotonic(), optimiser.steps
    with_gradients = tp.value_and_grad(loss, has_aux=True)
    for rows in batches:
        images, classes = patches.unpack(*rows)
        # The seed of each step follows from its number, so a resumed run draws what an unbroken one would.
        x = standardised(
            augmented(images, tp.random.default_rng(options.seed * steps + optimiser.steps)), statistics
        )
        (value, statistics), gradients = with_gradients(weights, statistics, x, classes)
        optimiser.learning_rate = options.rate * (1 + math.cos(math.pi * optimiser.steps / steps)) / 2
        weights = optimiser.step(weights, gradients, also=(value, statistics))
        if not math.isfinite(value):
            raise ValueError(f"the loss is {value} at step {optimiser.steps}: try a lower --rate")
        left = (time.monotonic() - began) / (optimiser.steps - first) * len(batches)
        show_progress(optimiser.steps / steps, f"loss {value:.3f}  {left:.0f} s left")
        ends_epoch = optimiser.steps % batches.per_epoch == 0
        if ends_epoch or optimiser.steps % STEPS_BETWEEN_CHECKPOINTS == 0:
            nn.save(state(), checkpoint)
        if ends_epoch:
            show_progress(0, "")
            print(f"Epoch {optimiser.steps // batches.per_epoch}: loss {value:.3f}", flush=True)
    nn.save(weights | statistics, options.weights)
    checkpoint.unlink(missing_ok=True)
    return weights | statistics


def score(patches: Patches, model: Arrays) -> None:
    """One formula over the whole file, which goes through the network piece by piece."""
    images, truth = patches.unpack(*patches.stored)
    scores, _ = resnet20(model, model, standardised(images, model), training=False)
    guess, truth, is_sound = tp.compute(tp.argmax(scores, axis=1), truth, tp.isfinite(scores).all(axis=1))
    if not is_sound.all():
        raise ValueError(f"patch {tp.argmin(is_sound)} has no score: it holds a missing or infinite value")
    if truth.min() < 0 or truth.max() >= len(ZONES):
        raise ValueError(
            f"the classes are from 0 to {len(ZONES) - 1}, not from {truth.min()} to {truth.max()}"
        )
    zones = tp.frame({"number": tp.arange(len(ZONES)), "name": ZONES})
    table = tp.sql(ACCURACY, scored=tp.frame({"guess": guess, "truth": truth}), zones=zones)
    for zone, count, accuracy in zip(*(table[name].to_numpy() for name in table.columns), strict=True):
        print(f"{zone:<22}{count:>8}{accuracy:>8.3f}")
    print(f"{'all':<22}{len(truth):>8}{(guess == truth).mean():>8.3f}")


def make_up(path: Path, count: int, seed: int) -> None:
    """Each class has its own brightness in each band, under noise."""
    rng, classes = tp.random.default_rng(seed), tp.arange(count) % len(ZONES)
    brightness = tp.random.default_rng(0).normal(size=(len(ZONES), 1, 1, 18))
    bands = (
        brightness[classes] + rng.normal(0, 0.3, (count, 1, 1, 18)) + rng.normal(size=(count, SIDE, SIDE, 18))
    )
    tp.write(
        {"sen1": bands[..., :8], "sen2": 0.1 + 0.05 * bands[..., 8:], "label": tp.eye(len(ZONES))[classes]},
        path,
    )


def run(options: argparse.Namespace) -> None:
    test = read(options.test, options.sensors)  # A fault in it should show before the training.
    model = (
        train(read(options.train, options.sensors), options) if options.train else nn.load(options.weights)
    )
    score(test, model)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("test", nargs="?", type=Path, help="the patches to score")
    add("--train", type=Path, help="the patches to learn from")
    add("--weights", type=Path, default=Path("so2sat.safetensors"), help="written by training, or else read")
    add(
        "--sensors",
        nargs="+",
        choices=["sen1", "sen2"],
        default=["sen2"],
        help="whose bands an HDF5 file gives",
    )
    add("--epochs", type=int, default=6, help="of training (default: %(default)s)")
    add("--batch", type=int, default=32, help="patches in a step (default: %(default)s)")
    add("--rate", type=float, default=0.05, help="the first learning rate")
    add("--seed", type=int, default=0, help="of the first weights and the order of the patches")
    add("--memory", help="the budget, such as 2G")
    options = parser.parse_args()
    if options.train and not options.test:
        parser.error("name the patches to score too")
    if options.weights.suffix != ".safetensors":
        parser.error("the name of the weights must end in .safetensors")
    try:
        tp.config(memory=options.memory)
        if options.test:
            return run(options)
        print("No files were named, so the patches are made up.")
        with tempfile.TemporaryDirectory() as folder:
            options.train, options.test = Path(folder, "training.h5"), Path(folder, "testing.h5")
            options.weights = Path(folder, "so2sat.safetensors")
            make_up(options.train, 20 * len(ZONES), seed=1)
            make_up(options.test, 10 * len(ZONES), seed=2)
            run(options)
    except KeyError as name:
        sys.exit(f"so2sat: {options.weights} has no array {name}")
    except (OSError, ValueError, MemoryError) as error:
        sys.exit(f"so2sat: {error}")


if __name__ == "__main__":
    main()
