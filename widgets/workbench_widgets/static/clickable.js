export default {
  initialize: mendLateStart,

  render({ model, el }) {
    let isPressed = false;
    let shown;

    function draw() {
      // Replacing a button while it is pressed would swallow the click.
      if (isPressed || shown === model.get("value")) return;
      const focused = el.contains(document.activeElement) && document.activeElement.dataset.key;
      el.innerHTML = shown = model.get("value");
      if (focused) el.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
    }

    function release() {
      isPressed = false;
      setTimeout(draw);
    }

    el.classList.add("wb-clickable");
    el.addEventListener("pointerdown", () => (isPressed = true));
    el.addEventListener("click", (event) => {
      const key = event.target.closest("[data-key]")?.dataset.key;
      if (key) model.send({ key });
    });
    for (const name of ["pointerup", "pointercancel", "pointerleave"]) el.addEventListener(name, release);
    model.on("change:value", draw);
    draw();
    return () => model.off("change:value", draw);
  },
};
