// Builds elements. Strings only ever become text nodes, so users' text cannot become markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `element("a.title", {href}, "text")`. Children that are empty or false are left out. */
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[key] = value;
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  node.append(...present(children));
  return node;
}

export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}
