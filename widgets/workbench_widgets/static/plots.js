const CONFIG = { displayModeBar: false, showTips: false };

async function loadPlotly(compressed) {
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = { exports: {} };
  new Function("module", "exports", await new Response(stream).text())(module, module.exports);
  return module.exports;
}

export default {
  async render({ model, el }) {
    el.classList.add("wb-plots");
    const Plotly = await (window.workbenchPlotly ??= loadPlotly(model.get("library")));
    let frame = 0;

    function draw() {
      frame = 0;
      const figures = model.get("figures");
      while (el.children.length < figures.length) el.append(document.createElement("div"));
      figures.forEach((figure, index) => {
        const holder = el.children[index];
        const size = { width: holder.clientWidth, height: holder.clientHeight };
        // Plotly writes into what it is given, and a hidden holder has no size to draw in.
        const { data, layout } = structuredClone(figure);
        if (size.width) Plotly.react(holder, data, { ...layout, ...size }, CONFIG);
      });
    }

    const drawSoon = () => (frame ||= requestAnimationFrame(draw));
    const sizes = new ResizeObserver(drawSoon);
    sizes.observe(el);
    model.on("change:figures", drawSoon);

    return () => {
      sizes.disconnect();
      cancelAnimationFrame(frame);
      model.off("change:figures", drawSoon);
      for (const holder of el.children) Plotly.purge(holder);
    };
  },
};
