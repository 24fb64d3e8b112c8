import workbench as wb
from support.runs import blobs


def test_the_form_puts_a_run_on_a_gpu_and_takes_it_off(machine):
    from support.panels import Page  # late, as a bare checkout has no ipywidgets
    from workbench_widgets import Workbench

    page = Page(Workbench(model="mlp", data=wb.datasets.load(blobs()))).unfold()
    assert page.field("Device").options == ["auto: gpu(0)", "all", "cpu(0)", "gpu(0)", "gpu(1)"]
    page["Device"], page["TF32"] = "gpu(1)", True
    page.press("Step")
    assert (page.run.config["device"], page.run.config["tf32"]) == ("gpu(1)", True)
    assert machine.products

    page["Device"] = "cpu(0)"
    page.press("Apply to this run")
    machine.products = 0
    page.press("Step")
    assert (page.run.curves.changes[-1].values, machine.products) == ({"device": "cpu(0)"}, 0)
    page.panel.close()
