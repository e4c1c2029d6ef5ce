// Choosing a motion. Each edit goes to the console, which reads the fields and makes the preview.

import { follow, isOffered, keepFetching, redraw, send, state, touch, upload } from "./connection.js";
import { byId, element, fillTable, markField, press, say, words } from "./dom.js";

const TYPING_MS = 350;
const fieldset = byId("choice");
const inputs = [...fieldset.querySelectorAll("input[name]")];
let form = {};
let shown = {};
let ownEdit = ""; // of this page, until the console shows it
let typing;
let uploadNews = null;

// Of the preview on this page, if that is of what the fields hold and the console would play.
export const shownId = () => (!ownEdit && !uploadNews && shown.id === state.shown ? shown.id : "");

function edit(changes, delay_ms = 0) {
  if ("source" in changes && changes.source !== form.source) changes = { units: "", dt_s: "", ...changes };
  form = { ...form, ...changes };
  ownEdit = String(Math.random());
  if ("source" in changes) uploadNews = null;
  clearTimeout(typing);
  typing = setTimeout(() => send("choose", { form, edit: ownEdit }), delay_ms);
  showChoice();
  redraw();
}

function showChoice() {
  const { error, field, preview } = ownEdit || uploadNews ? {} : shown;
  for (const input of inputs) {
    if (input.value !== (form[input.name] ?? "")) input.value = form[input.name] ?? "";
    markField(input, input.name === field ? error : "");
  }
  for (const each of fieldset.querySelectorAll("[data-sets]")) press([each], form[each.dataset.sets]);
  byId("of-an-upload").hidden = byId("delete").hidden = !form.source?.startsWith("upload:");
  byId("building").hidden = !(form.floor || form.storeys || form.isolated);

  const refusal = error ?? preview?.refusal;
  if (uploadNews) say(byId("verdict"), ...uploadNews);
  else if (refusal) say(byId("verdict"), refusal, "bad");
  else if (preview) say(byId("verdict"), `${words.fits} ${preview.feels}`, "good");
  else say(byId("verdict"), form.source ? words.checking : words.choose);
  byId("preview").hidden = !preview;
  if (!preview) return;
  byId("doubt").hidden = !preview.is_doubted;
  if (preview.is_doubted) byId("for-the-engineer").open = true;
  fillTable(byId("figures"), preview.comparison);
  byId("picture").src = preview.picture;
  fillTable(byId("limits"), preview.limits.map(([name, peak, , used]) => [name, peak, used]));
  byId("notes").replaceChildren(...preview.notes.map((note) => element("li", {}, note)));
}

export function listSources(sources) {
  const buttons = sources.map(({ id, title }) => element("button", { type: "button", value: id }, title));
  for (const each of buttons) each.dataset.sets = "source";
  byId("sources").replaceChildren(...buttons);
  showChoice();
}

keepFetching("/shown", "shown", (answer) => {
  shown = answer;
  if (shown.edit === ownEdit) ownEdit = "";
  if (!ownEdit) form = shown.form;
  if (form.source) uploadNews = null;
  showChoice();
});

follow(({ guidance }) => {
  fieldset.disabled = !isOffered("choose");
  byId("earthquake").hidden = Boolean(guidance.hides_the_preview);
  if (fieldset.disabled && ownEdit) {
    clearTimeout(typing);
    [ownEdit, form] = ["", shown.form ?? {}];
    showChoice();
  }
});

fieldset.form.onsubmit = (event) => event.preventDefault();
for (const input of inputs) input.oninput = () => edit({ [input.name]: input.value }, TYPING_MS);
fieldset.onclick = ({ target: { dataset, value } }) => {
  if (dataset.sets === "intensity") edit({ intensity: value, scale: "" });
  else if (dataset.sets) edit({ [dataset.sets]: value });
};
byId("delete").onclick = () => touch("delete", { upload: form.source });
byId("upload").onchange = async ({ target }) => {
  edit({ source: "" });
  const own = (uploadNews = [words.uploading]);
  showChoice();
  const { id, error } = await upload(target);
  if (uploadNews !== own) return; // something else was chosen meanwhile
  if (id) return edit({ source: id });
  uploadNews = [error, "bad"];
  showChoice();
};
