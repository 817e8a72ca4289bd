// Loaded on first use.

import MarkdownIt from "markdown-it";

// HTML is escaped, and links and images stay as they were typed: a reply can name no address to load.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable(["image", "link", "autolink", "reference"]);
// A reply's headings rank below the page's own.
markdown.renderer.rules.heading_open = () => "<h2>";
markdown.renderer.rules.heading_close = () => "</h2>";

export const render = (text: string) => markdown.render(text);
