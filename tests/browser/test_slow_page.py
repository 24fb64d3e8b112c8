"""A page that is too busy to start its widgets within anywidget's two seconds."""

from support.lab import Notebook

# anywidget has set its timer by the time that it makes a URL for the widget's script.
STALL = """() => {
    const [Plain, stalled] = [Blob, new Set()];
    window.Blob = class extends Plain {
        constructor(parts, options) {
            super(parts, options);
            if (options?.type !== "text/javascript" || stalled.has(parts[0])) return;
            stalled.add(parts[0]);
            for (const end = Date.now() + 2100; Date.now() < end; );
        }
    };
}"""


def test_widgets_that_start_late_still_hear_the_kernel(context, server):
    notebook = Notebook(context, server)
    notebook.page.evaluate(STALL)
    notebook.show_workbench()
    notebook.button("Start").click()
    notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0]))
    notebook.wait_for_state("Finished")
    with notebook.page.expect_download():
        notebook.button("Download").click()
    assert notebook.errors
    assert all("Failed to initialize model" in error for error in notebook.errors)
