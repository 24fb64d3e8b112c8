"""What each setting is called on screen, and a sentence of help for it.

A key is an argument of `Run`, or such an argument with one of its own settings, as in
"schedule.step". A key that begins with a dot serves the settings of that name wherever they are.
"""

from collections.abc import Mapping
from typing import Any

from workbench_widgets.markup import words

_SETTINGS = {
    "data": ("Data", "The samples to learn from: bundled, from this notebook, or a file."),
    "data.path": (
        "File or folder",
        "A table, a text, records, or photos or texts in a folder or zip.",
    ),
    "data.labels": ("Labels", "The array that has the right answer for each sample."),
    "data.val": ("Validation", "The share held out to judge the model, such as 20%, or a file."),
    "data.test": ("Test", "A share or a file that only counts at the very end, under Mistakes."),
    "data.seed": ("Split seed", "Another number holds out other samples."),
    "data.label": ("Label", "The column or field that the model is to predict."),
    "data.weight": ("Weight", "The column or field that says how much each sample counts."),
    "data.task": ("Task", "What is to be learnt from the data."),
    "data.context": ("Context", "How many characters, words or past rows the model reads."),
    "data.horizon": ("Horizon", "How many rows ahead a forecast looks."),
    "data.free_text": ("Free text", "Learns from the words in columns of prose."),
    "data.group_by": ("Keep together by", "Rows that share this column stay on one side."),
    "data.order_by": ("Validate on latest", "The rows that come last by this column validate."),
    "data.header": ("Header", "Whether the first row names the columns."),
    "data.separator": ("Separator", "What stands between two cells."),
    "data.decimal": ("Decimal mark", "Whether one and a half is written 1.5 or 1,5."),
    "data.day_first": ("Day first", "Whether 03/04/2023 is the third of April."),
    "data.as_is": ("Rows as is", "Keeps totals and repeated headers as rows."),
    "data.encoding": ("Encoding", "How the file's bytes spell text, such as utf-8 or cp1252."),
    "data.sheet": ("Sheet", "The name of the workbook's sheet to read."),
    "data.shape": ("Image shape", "Channels, height and width, such as 3, 64, 64."),
    "data.resize": ("Shorter side", "Photos are scaled to this many pixels before the crop."),
    "data.interpolation": ("Interpolation", "How pixels are blended when a photo is scaled."),
    "data.skip_damaged": ("Skip damaged", "Leaves out the photos that cannot be read."),
    "loader": ("Iterator", "How samples are scaled, shuffled and made into batches."),
    ".shuffle": ("Shuffle", "Takes the samples in a new order in each epoch."),
    ".last_batch": ("Last batch", "What becomes of a last batch that is not full."),
    ".flat": ("Flatten", "Makes each image one row of numbers."),
    ".divide_by": ("Divide by", "Every input is divided by this; for bytes it is usually 255."),
    "loader.mean": ("Subtract mean", "One number, or one for each channel."),
    "loader.std": ("Divide by deviation", "A standard deviation, or one for each channel."),
    ".standardize": ("Standardize", "Which inputs get mean 0 and standard deviation 1."),
    ".pad": ("Padding", "Pixels added on each side before a random crop."),
    ".rand_crop": ("Random crop", "Shifts each training image a little, at random."),
    ".rand_mirror": ("Random mirror", "Flips half of the training images from left to right."),
    ".random_resized_crop": ("Random zoom", "Enlarges a random part of each training image."),
    ".min_random_area": (
        "Smallest part",
        "The share of an image that a random zoom keeps at least.",
    ),
    ".max_rotate_angle": ("Rotation", "Turns each training image by up to so many degrees."),
    ".brightness": ("Brightness", "Changes it at random by up to this share, such as 0.2."),
    ".contrast": ("Contrast", "Changes it at random by up to this share, such as 0.2."),
    ".saturation": ("Saturation", "Changes it at random by up to this share, such as 0.2."),
    ".mixup": ("Mixup", "Blends images with each other: a little at 0.2, and evenly at 1."),
    "model": ("Model", "The network that learns. “auto” also fills in how it is trained."),
    ".members": ("Members", "How many small networks learn apart and answer together."),
    ".bins": ("Bins", "Into how many stretches each number is cut, besides being given whole."),
    ".patch": ("Patch size", "The side of the squares that an image is cut into, in pixels."),
    "recipe": ("Recipe", "Fills in every setting from a well-known example program."),
    ".hidden": ("Hidden layers", "The number of units in each, such as 128, 64."),
    ".dropout": ("Dropout", "The share of values that training zeroes at random."),
    ".layers": ("Layers", "How many are stacked, or for your own network which ones, in order."),
    ".width": ("Width", "How many values a layer has for each step or pixel."),
    ".heads": ("Heads", "In how many ways a step attends at once. It must divide the width."),
    ".depth": ("Depth", "How often the image is halved, and enlarged again."),
    ".code": ("Code size", "How many numbers a sample is squeezed into."),
    "frozen": ("Frozen layers", "The names of layers that do not learn, such as conv1, conv2."),
    "start": ("Start from", "A trained model to go on from: a file, or a name on the hub."),
    "start.shape": ("Input shape", "That of one sample, such as 3, 224, 224."),
    "start.resize": ("Photo side", "The shorter side of a photo, before it is cropped."),
    "start.mean": ("Input mean", "The trained model sees (x − mean) · scale / deviation."),
    "start.std": ("Input deviation", "A standard deviation, or one for each channel."),
    "start.scale": ("Input scale", "Such as 1 or 1/255."),
    "new_head": ("New last layer", "Whether the last layer starts anew, as other classes need."),
    "optimizer": ("Optimizer", "The rule that turns gradients into changes of the weights."),
    "lr": ("Learning rate", "The size of each step. Too high diverges, and too low crawls."),
    "batch_size": ("Batch size", "How many samples each step learns from."),
    "epochs": ("Epochs", "How many times training goes through all the data."),
    "momentum": ("Momentum", "The share of the last step that carries over, such as 0.9."),
    "wd": ("Weight decay", "Pulls the weights towards 0, against overfitting."),
    "wd_on": ("Decay applies to", "The weights alone, or biases and all else too."),
    "clip_gradient": ("Clip gradients at", "No gradient's value counts for more than this."),
    "clip_norm": (
        "Clip gradient norm at",
        "A longer gradient is shrunk as a whole to this length.",
    ),
    ".beta1": ("Memory (beta1)", "How slowly the average of the gradient forgets."),
    ".beta2": ("Memory (beta2)", "How slowly the average of its square forgets."),
    ".rho": ("Memory (rho)", "How slowly the running averages forget."),
    ".gamma1": ("Memory (gamma1)", "How slowly the average of the squared gradient forgets."),
    ".gamma2": ("Momentum (gamma2)", "The momentum, which only the centered form uses."),
    ".centered": ("Centered", "Divides by the gradient's variance in place of its square."),
    ".clip_weights": ("Clip weights at", "No weight grows beyond this."),
    ".epsilon": ("Epsilon", "A tiny number that prevents division by 0."),
    ".eps": ("Epsilon", "A tiny number that prevents division by 0."),
    ".lambd": ("Decay (lambda)", "How fast the weights and the rate shrink."),
    ".alpha": ("Power (alpha)", "The power by which the rate falls."),
    ".t0": ("Average from step", "The step after which the weights are averaged."),
    ".etas": ("Shrink and grow by", "The factors for a step when its sign flips, or stays."),
    ".step_sizes": ("Step limits", "The smallest and the largest step."),
    "schedule": ("Schedule", "How the learning rate changes as training goes on."),
    ".step": ("After steps", "When the rate is multiplied, counted in batches."),
    ".factor": ("Factor", "What the rate is multiplied by, such as 0.5."),
    ".stop_factor_lr": ("Lowest rate", "The rate falls no further than this."),
    ".warmup_steps": ("Warm-up steps", "The rate rises over this many batches at first."),
    ".warmup_begin_lr": ("Warm-up rate", "The rate at which the warm-up begins."),
    ".warmup_mode": ("Warm-up shape", "Whether the rate rises evenly or waits and jumps."),
    ".max_update": ("Schedule length", "In batches. Left empty, it follows the epochs."),
    ".pwr": ("Power", "1 falls in a straight line, and higher powers fall sooner."),
    ".final_lr": ("Final rate", "The rate at the schedule's end."),
    ".pct_start": ("Rising share", "The share of the schedule in which the rate rises."),
    ".anneal_strategy": ("Curve", "Whether the rate follows a cosine or straight lines."),
    ".cycle_momentum": ("Cycle momentum", "Lowers the momentum while the rate is high."),
    ".base_momentum": ("Lowest momentum", "The momentum at the highest rate."),
    ".max_momentum": ("Highest momentum", "The momentum at both ends."),
    ".div_factor": ("Start divisor", "The first rate is the learning rate divided by this."),
    ".final_div_factor": ("End divisor", "The last rate is the first one divided by this."),
    "patience": ("Patience", "Stops after this many epochs without a lower validation loss."),
    "keep_best": (
        "Keep best",
        "Answers with the epoch of the lowest validation loss, not the last.",
    ),
    "initializer": ("Initializer", "How the first weights are drawn."),
    ".rnd_type": ("Distribution", "What the first weights are drawn from."),
    ".factor_type": ("Scaled by", "A layer's number of inputs, of outputs, or their average."),
    ".magnitude": ("Magnitude", "A higher one gives larger first weights."),
    "initializer.scale": ("Largest weight", "Weights are drawn between minus this and this."),
    ".sigma": ("Standard deviation", "That of the first weights."),
    "initializer.value": ("Value", "Every weight starts at this."),
    "seed": ("Seed", "The same seed gives the same run, and another gives other luck."),
    "device": ("Device", "The processor that trains. “auto” takes a GPU if there is one."),
    "sub_batches": ("Sub-batches", "Splits each batch into parts, to save memory."),
    "precision": ("Precision", "bfloat16 is faster on recent hardware, and a little less exact."),
    "tf32": ("TF32", "Faster and slightly less exact products on recent GPUs."),
    "loss": ("Loss", "The error that training lowers."),
    "reduction": ("Batch loss", "Whether a batch's losses are averaged or added up."),
    "metrics": ("Further scores", "Scores to chart besides the usual ones."),
    ".top_k": ("Top k", "An answer counts if the label is among this many likeliest."),
    "class_weights": ("Class weights", "“balanced” makes a rare class count as much as any."),
    "positive": ("Positive class", "The class that F1, ROC AUC and the threshold are about."),
    "threshold": ("Threshold", "The probability above which the positive class or a tag is given."),
    "exclude": ("Dropped samples", ""),
    "relabel": ("Relabelled samples", ""),
    "groups": ("Rates by layer", ""),
    "initializer_for": ("Initializers by layer", ""),
    "min_score": ("Lowest accuracy", ""),
    "params": ("Starting values", ""),
    "threads": ("Threads", ""),
    "checkpoint_seconds": ("Seconds between checkpoints", ""),
    "checkpoint_bytes": ("Bytes for checkpoints", ""),
}
COLUMN = "data.column."
"""What the key of a table's column begins with."""


def all_keys() -> list[str]:
    return list(_SETTINGS)


def label(key: str) -> str:
    if key.startswith(COLUMN):
        return f"Column {key.removeprefix(COLUMN)}"
    return _described(key)[0]


def help_for(key: str) -> str:
    return _described(key)[1]


def listed(values: Mapping[str, Any]) -> str:
    """Such as "learning rate 0.1, epochs 3"."""
    return ", ".join(f"{words.in_sentence(label(k))} {words.value(v)}" for k, v in values.items())


def _described(key: str) -> tuple[str, str]:
    owner, _, name = key.rpartition(".")
    usual = name.replace("_", " ").capitalize(), f"A setting of the {owner.partition('.')[0]}."
    return _SETTINGS.get(key) or _SETTINGS.get(f".{name}", usual)
