// anywidget allows a widget two seconds to start. If a busy page takes longer, it drops every
// message from the kernel for good. Such a widget is given ipywidgets' own handler, and its state.
async function reconnectIfDeaf(model) {
  const widget = await model.widget_manager?.get_model(model.get("_id"));
  try {
    await widget?._handle_comm_msg?.({ content: { data: {} } });
  } catch {
    const ipywidget = Object.getPrototypeOf(Object.getPrototypeOf(widget));
    widget.comm?.on_msg(ipywidget._handle_comm_msg.bind(widget));
    widget.comm?.send({ method: "request_state" }, {});
  }
}

// For each widget's `initialize`. It does not wait, as anywidget holds messages back until that ends.
function mendLateStart({ model }) {
  reconnectIfDeaf(model).catch(console.warn);
}
