// The console's entry: the first screen until there is a key, then the workspace.

import { api, session } from "./lib/api.js";
import { useLoaded } from "./lib/hooks.js";
import { html, render, useState } from "./lib/html.js";
import { language, setLanguage } from "./lib/i18n.js";
import { Failure, Loading } from "./parts/states.js";
import { SignIn } from "./screens/sign-in.js";
import { Workspace } from "./screens/workspace.js";

function Console() {
  const [key, setKey] = useState(session.key);
  const [, setSpoken] = useState(language);
  const usage = useLoaded(() => key && api.get("usage"), [key]);

  const switchTo = (next) => setSpoken(setLanguage(next));
  const [other, name] = language === "en" ? ["zh", "中文"] : ["en", "English"];
  const languages = html`<button class="quiet" lang=${other} onClick=${() => switchTo(other)}>
    ${name}
  </button>`;
  const enter = (next, remember) => setKey(session.keep(next, remember));

  if (!key || [401, 403].includes(usage.error?.status))
    return html`<${SignIn} languages=${languages} onKey=${enter} />`;
  if (usage.error) return html`<main><${Failure} error=${usage.error} retry=${usage.reload} /></main>`;
  if (!usage.value) return html`<main><${Loading} /></main>`;
  return html`<${Workspace} account=${usage.value} languages=${languages} onLeave=${() => enter(null)} />`;
}

render(html`<${Console} />`, document.getElementById("console"));
