import workbench as wb
from support.runs import blobs


def test_the_menus_put_a_run_on_a_gpu_and_take_it_off(machine):
    import workbench_widgets as panels  # late, as a bare checkout has no ipywidgets

    form = panels.HyperparameterPanel()
    assert form._device.widget.options == ("auto", "all", "cpu(0)", "gpu(0)", "gpu(1)")
    form._device.widget.value, form._fields["tf32"].widget.value = "gpu(1)", True
    run = wb.Run("mlp", blobs(), **form.settings)
    run.step()
    assert (run.config["device"], run.config["tf32"]) == ("gpu(1)", True)
    assert machine.products

    steering, machine.products = panels.SteerPanel(run), 0
    steering._fields["device"].widget.value = "cpu(0)"
    steering._apply()
    run.step()
    assert (run.curves.changes[-1].values, machine.products) == ({"device": "cpu(0)"}, 0)
