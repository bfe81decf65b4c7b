// Try it: what the bot would be given, in a sandbox or for someone real.

import { link } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { heading, switcher } from "../lib/parts.js";
import { preview } from "./preview.js";
import { sandbox } from "./sandbox.js";

const MODES = { sandbox: "Sandbox", real: "Real memory" };
const ABOUT = {
  sandbox: "Speak as anyone and see what the bot would be given. Real memory is not touched.",
  real: "See what the bot would be given for a real person or room. Nothing is recorded.",
};

export function tryIt() {
  const node = h("div.screen");
  const show = (params) => {
    const mode = params.mode === "real" ? "real" : "sandbox";
    const modes = switcher("Memory to try", MODES, mode, (mode) => link("try", { mode }));
    fill(
      node,
      heading("Try it", ABOUT[mode], modes),
      mode === "real" ? preview(params) : sandbox(),
    );
  };
  return { node, show };
}
