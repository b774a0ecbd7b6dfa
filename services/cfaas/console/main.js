// The console's entry: the first screen until there is a key, then the workspace.

import { api } from "./lib/api.js";
import { useLoaded } from "./lib/hooks.js";
import { html, render, useState } from "./lib/html.js";
import { language, setLanguage } from "./lib/i18n.js";
import { useKey } from "./lib/session.js";
import { Loaded } from "./parts/states.js";
import { SignIn } from "./screens/sign-in.js";
import { Workspace } from "./screens/workspace.js";

function SignedIn({ languages }) {
  const usage = useLoaded(() => api.get("usage"), []);
  if (!usage.value) return html`<main><${Loaded} state=${usage} /></main>`;
  return html`<${Workspace} account=${usage.value} languages=${languages} />`;
}

function Console() {
  const key = useKey();
  const [, setSpoken] = useState(language);
  const [other, name] = language === "en" ? ["zh", "中文"] : ["en", "English"];
  const languages = html`<button class="quiet" lang=${other} onClick=${() => setSpoken(setLanguage(other))}>${name}</button>`;
  return html`<${key ? SignedIn : SignIn} key=${key} languages=${languages} />`;
}

render(html`<${Console} />`, document.getElementById("console"));
