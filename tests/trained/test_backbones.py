"""The pretrained networks agree with timm and transformers."""

import shutil

import numpy as np
import pytest

import workbench as wb
from golden import model_zoo, store
from support.photos import write_tree
from workbench.trained import hub


def test_resnet50(pretrained):
    logs = np.log(wb.model.load(model_zoo.RESNET50).predict(model_zoo.pictures()))
    logits = store.load("backbones")["resnet50"]["logits"]
    np.testing.assert_allclose(
        *(own - own.mean(axis=1, keepdims=True) for own in (logs, logits)), 0, 1e-4
    )


def test_dinov2_at_its_own_size_and_at_another(pretrained):
    wanted, model = store.load("backbones")["dinov2"], wb.model.load(model_zoo.DINOV2)
    np.testing.assert_allclose(model.predict(model_zoo.pictures()), wanted["features"], 0, 1e-4)

    run = wb.Run(model, write_tree(count=3))
    pixels = run.inspect().examples(model_zoo.pictures()).inputs[..., :70, :112]
    smaller = wb.model.load(model_zoo.DINOV2, shape=(3, 70, 112))
    np.testing.assert_allclose(smaller.predict(pixels), wanted["of a part"], 0, 1e-4)


def test_dinov2_from_a_folder_gets_a_head_also_after_an_export(pretrained):
    shutil.copytree(hub.download(model_zoo.DINOV2).parent, "local")
    file, _ = wb.model.load("local", shape=(3, 28, 28)).export("net.safetensors")
    run = wb.Run(file, write_tree(count=3), epochs=1).fit()
    assert (run.transfer.new, run.transfer.skipped) == (["head_weight", "head_bias"], {})
    shutil.copy("local/config.json", "local/preprocessor_config.json")
    with pytest.raises(ValueError, match=r"preprocessor_config.json: it is no intact config"):
        wb.model.load("local")
