const IS_LOCAL = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

// `cost` is the seconds that a frame takes from the kernel's machine.
const seen = () => ({ type: "seen", cost: IS_LOCAL ? (window.workbenchPlots?.seconds ?? 0.05) : 0 });

function download(name, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Inside a panel, keys work its controls; the notebook would take Enter and the arrows for itself.
function keepKeys(event) {
  if (event.target.closest?.(".wb-panel")) {
    const runsCell = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
    const savesNotebook = event.key === "s" && (event.ctrlKey || event.metaKey);
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !(runsCell || savesNotebook));
  }
}

export default {
  initialize({ model }) {
    mendLateStart({ model });
    model.on("msg:custom", (message, buffers) => {
      if (message.type === "ping") model.send(seen());
      // Every open page gets the message, but only the one that was clicked should save.
      if (message.type === "download" && navigator.userActivation?.hasBeenActive !== false) {
        if (document.visibilityState === "visible") download(message.name, buffers[0]);
      }
    });
  },

  render({ model, el }) {
    el.classList.add("wb-bridge");
    model.send(seen());
    window.addEventListener("keydown", keepKeys, true);
  },
};
