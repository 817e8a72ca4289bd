// Loaded on first use.

import MarkdownIt from "markdown-it";

// HTML is escaped, and links and images stay as they were typed: a reply can name no address to load.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable(["image", "link", "autolink", "reference"]);
// A reply's headings rank below the page's own.
markdown.renderer.rules.heading_open = () => "<h2>";
markdown.renderer.rules.heading_close = () => "</h2>";

/** Changes only what differs, so that a growing reply is not laid out afresh, and a selection in it stays. */
function patch(shown: Node, wanted: Node): void {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]];
  for (const [index, node] of news.entries()) {
    const old = olds[index];
    if (!old) shown.appendChild(node);
    else if (old.isEqualNode(node)) continue;
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  }
  for (const old of olds.slice(news.length)) old.remove();
}

export function draw(box: Element, text: string): void {
  patch(box, Object.assign(document.createElement("template"), { innerHTML: markdown.render(text) }).content);
}
