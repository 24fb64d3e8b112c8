"""A page that is too busy to start its widgets within anywidget's two seconds."""

from support.lab import Notebook

# anywidget imports each widget's script from a blob.
DELAY_SCRIPTS = """() => {
    window.Blob = class extends Blob {
        constructor(parts, options) {
            const delay = "await new Promise((resolve) => setTimeout(resolve, 3000));";
            super(options?.type === "text/javascript" ? [delay, ...parts] : parts, options);
            window.wasDelayed ||= options?.type === "text/javascript";
        }
    };
}"""


def test_widgets_that_start_late_still_hear_the_kernel(context, server):
    notebook = Notebook(context, server)
    notebook.page.evaluate(DELAY_SCRIPTS)
    notebook.show_workbench()
    notebook.button("Start").click()
    notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0]))
    notebook.wait_for_state("Finished")
    notebook.download("Download")
    assert notebook.page.evaluate("window.wasDelayed")
    assert all("Failed to initialize model" in error for error in notebook.errors)
