// Connects OpenClaw to the memory service. What is stored and who may see it is decided there.

import { guarded, hooks } from "./hooks.js";
import { deliverReminders } from "./reminders.js";
import { Service } from "./service.js";
import { sharedState } from "./state.js";
import { Supervisor } from "./supervisor.js";
import { TOOL_NAMES, toolsFor } from "./tools.js";

export default {
  id: "openclaw-memory",
  name: "openclaw-memory",

  /** @param {import("./types.js").Api} api */
  register(api) {
    const settings = api.pluginConfig ?? {};
    const service = new Service(settings, sharedState(), api.logger);
    const supervisor = new Supervisor(service, settings, () => deliverReminders(service, api));

    for (const [name, hook] of Object.entries(hooks(service, settings.deadlineMs ?? 1500))) {
      api.on(name, guarded(service, name, hook));
    }
    api.registerTool((ctx) => toolsFor(service, ctx), { names: TOOL_NAMES });
    api.registerService({
      id: "openclaw-memory",
      start: () => supervisor.start(),
      stop: () => supervisor.stop(),
    });
  },
};
