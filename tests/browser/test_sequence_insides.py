"""A GPT's attention and embeddings, and sequence layers in the builder, in real JupyterLab."""

from playwright.sync_api import expect

DATA = """
import workbench as wb
plays = wb.datasets.load("shakespeare", context=32)
text = plays.vocabulary.decode(plays.train.arrays(range(900))[0].ravel())
scene = wb.datasets.load(text, task="language", context=32)
"""


def test_attention_and_embeddings_of_a_built_language_model(notebook):
    page, panel = notebook.page, notebook.panel
    notebook.run_cell(2, DATA)
    notebook.fill(data="scene (notebook)", model="custom", learning_rate="0.01", batch_size="16")
    expect(notebook.field("Epochs")).to_have_value("30")  # as for any named network on a short text
    notebook.fill(epochs="10")
    for number, kind in enumerate(["embedding", "positions", "attention", "gelu"], 1):
        if number > 2:
            notebook.button("Add layer").click()
        notebook.field(f"Layer {number}").select_option(kind)
    expect(page.locator(".wb-builder tbody tr").last).to_contain_text("32×32")
    notebook.open_tab("Inside")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(panel).to_contain_text("run-001 at epoch 10")
    notebook.wait_for_chart("charts[0].data[0].z.length === 32")
    notebook.photograph("attention-sample")

    notebook.type("Text", "hear me speak")
    notebook.fill(head="head 2")
    notebook.wait_for_chart("charts[0].layout.meta.endsWith('head 2')")
    expect(page.locator(".wb-plot .xtick text")).to_have_text(list("hear␣me␣speak"))
    notebook.photograph("attention")

    notebook.fill(show="embeddings")
    expect(page.locator(".wb-plot .textpoint").first).to_have_text("↵")
    notebook.photograph("embeddings")
    notebook.fill(show="feature maps")
    expect(page.locator(".wb-matrix img")).to_be_visible()
    notebook.photograph("sequence-maps")
