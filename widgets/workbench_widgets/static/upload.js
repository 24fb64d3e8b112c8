// Jupyter's server drops a connection that carries a message above 10 MB, so files go in pieces.
const PIECE = 1 << 20;

function chooser(kind, label, text, send) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true });
  input.webkitdirectory = kind === "folder";
  input.dataset.kind = kind;
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) send(files);
  };
  const button = Object.assign(document.createElement("button"), { textContent: label, title: text });
  button.className = "jupyter-button widget-button";
  button.onclick = () => input.click();
  return [button, input];
}

export default {
  initialize: mendLateStart,

  render({ model, el }) {
    const status = Object.assign(document.createElement("span"), { className: "wb-muted" });
    let answer = () => {};
    model.on("msg:custom", (message) => answer(message));

    // Waiting for each answer keeps a busy kernel from being flooded.
    const ask = (message, buffers = []) =>
      new Promise((resolve, reject) => {
        answer = (reply) => (reply.error ? reject(new Error(reply.error)) : resolve());
        model.send(message, undefined, buffers);
      });

    async function send(files) {
      const buttons = el.querySelectorAll("button");
      const total = files.reduce((sum, file) => sum + file.size, 0) || 1;
      let sent = 0;
      buttons.forEach((button) => (button.disabled = true));
      try {
        await ask({ type: "begin" });
        for (const file of files) {
          for (let start = 0; start < Math.max(file.size, 1); start += PIECE) {
            status.textContent = `${Math.floor((100 * sent) / total)}%`;
            const piece = await file.slice(start, start + PIECE).arrayBuffer();
            await ask({ type: "piece", name: file.webkitRelativePath || file.name }, [piece]);
            sent += piece.byteLength;
          }
        }
        await ask({ type: "end" });
        status.textContent = "";
      } catch (error) {
        status.textContent = `The upload failed: ${error.message}`;
      }
      buttons.forEach((button) => (button.disabled = false));
    }

    el.classList.add("wb-upload");
    el.append(
      ...chooser("files", "Upload files", "Copy files from this computer into ./uploads", send),
      ...chooser("folder", "Upload folder", "Copy a folder from this computer into ./uploads", send),
      status,
    );
  },
};
