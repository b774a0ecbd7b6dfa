// The source is in English, and zh.js has the Chinese of each text.

import chinese from "./zh.js";

export let language;

export function setLanguage(next) {
  language = next === "zh" ? "zh" : "en";
  localStorage.setItem("cfaas.language", language);
  document.documentElement.lang = language;
  return language;
}

/** The text in the reader's language, with each {name} filled from `values`. */
export function t(text, values = {}) {
  const wording = (language === "zh" && chinese[text]) || text;
  return wording.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

setLanguage(localStorage.getItem("cfaas.language") ?? navigator.language.slice(0, 2));
