"""PyTorch's fused optimizers and its schedule, from the arguments of `Run`."""

import math

from torch import optim


def fused_optimizer(parameters, training):
    s, shared = training["optimizer_params"], {"lr": training["lr"], "weight_decay": training["wd"]}
    if training["optimizer"] == "sgd":
        return optim.SGD(parameters, momentum=training["momentum"], fused=True, **shared)
    kind = {"adam": optim.Adam, "adamw": optim.AdamW}[training["optimizer"]]
    return kind(parameters, betas=(s["beta1"], s["beta2"]), eps=s["epsilon"], fused=True, **shared)


def cosine_schedule(optimizer, training):
    s = training["schedule"]
    warmup, end, floor = s["warmup_steps"], s["max_update"], s["final_lr"] / training["lr"]

    def factor(step):
        if step < warmup:
            return (step + 1) / warmup
        done = min(1, (step - warmup) / (end - warmup))
        return floor + (1 - floor) * (1 + math.cos(math.pi * done)) / 2

    return optim.lr_scheduler.LambdaLR(optimizer, factor)
