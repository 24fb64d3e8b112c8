// A tree is text, or [tag, attributes, children]. These attributes are for the script alone.
const NOT_HTML = ["click", "change", "upload", "download", "figure", "value", "key"];

function patched(tree, [index, ...rest], subtree) {
  if (index === undefined) return subtree;
  return [tree[0], tree[1], tree[2].with(index, patched(tree[2][index], rest, subtree))];
}

const kindOf = (tree) =>
  typeof tree === "string" ? "" : [tree[0], tree[1].key, tree[1].type, "figure" in tree[1]].join();

// Elements are kept wherever they can be, and with them the focus, the scrolling and the zoom.
function drawChildren(parent, trees, onAttributes) {
  const spare = [...parent.childNodes];
  const kept = trees.map((tree) => {
    const index = spare.findIndex((node) => kindOf(node.tree) === kindOf(tree));
    return index < 0 ? null : spare.splice(index, 1)[0];
  });
  spare.forEach((node) => node.remove());
  trees.forEach((tree, index) => {
    const node = kept[index] ?? (typeof tree === "string" ? new Text() : document.createElement(tree[0]));
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
    if (node.tree !== tree) drawNode(node, tree, onAttributes);
  });
}

function drawNode(node, tree, onAttributes) {
  const before = node.tree?.[1] ?? {};
  node.tree = tree;
  if (typeof tree === "string") return void (node.data = tree);
  const [tag, attributes, children] = tree;
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (value === before[name] || (NOT_HTML.includes(name) && tag !== "option")) continue;
    if (value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  if (!attributes.figure) drawChildren(node, children, onAttributes);
  onAttributes(node, attributes);
}

// A control shows the kernel's value, except while the user types or an edit is on its way.
function showValues(root) {
  for (const control of root.querySelectorAll("input, select, textarea")) {
    if (!control.tree || control.isTyping || control.editsUnderWay) continue;
    const { value, type } = control.tree[1];
    if (type === "checkbox") control.checked = Boolean(value);
    else if (control.value !== (value ?? "")) control.value = value ?? "";
  }
}

