"""Fine-tunes every layer of a network from the hub in PyTorch: NAME LEARN_FOLDER SCORE_FOLDER."""

import json
import sys
import time

import torch
import transformers
from torchvision import datasets, transforms

EPOCHS, BATCH, BODY_RATE, HEAD_RATE = 3, 16, 1e-5, 1e-3


def batches(folder, prepare, *changes, shuffle):
    bicubic = transforms.InterpolationMode.BICUBIC
    size = transforms.Resize(prepare.size["shortest_edge"], bicubic)
    scaling = transforms.ToTensor(), transforms.Normalize(prepare.image_mean, prepare.image_std)
    photos = datasets.ImageFolder(folder, transforms.Compose([size, *changes, *scaling]))
    return torch.utils.data.DataLoader(photos, BATCH, shuffle)


def main(name, learn, score):
    torch.manual_seed(0)
    started, prepare = time.perf_counter(), transformers.AutoImageProcessor.from_pretrained(name)
    side, mirror = prepare.crop_size["height"], transforms.RandomHorizontalFlip()
    train = batches(learn, prepare, transforms.RandomCrop(side), mirror, shuffle=True)
    classes = len(train.dataset.classes)
    net = transformers.AutoModelForImageClassification.from_pretrained(name, num_labels=classes)
    groups = [{"params": part.parameters()} for part in (net.base_model, net.classifier)]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [BODY_RATE, HEAD_RATE], EPOCHS * len(train)
    )
    net.train()
    for _ in range(EPOCHS):
        for x, y in train:
            optimizer.zero_grad()
            net(x, labels=y).loss.backward()
            optimizer.step()
            schedule.step()
    seconds = time.perf_counter() - started
    net.eval()
    test = batches(score, prepare, transforms.CenterCrop(side), shuffle=False)
    with torch.no_grad():
        right = sum((net(x).logits.argmax(1) == y).sum().item() for x, y in test)
    print(json.dumps({"accuracy": right / len(test.dataset), "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
