// Choosing, uploading and previewing a record, and the list of past runs.

import { byId, element, fillTable } from "./dom.js";

const form = byId("choice");
const fields = form.elements;
let newest = 0;
let refreshed = Promise.resolve();
export let fits = false;

export function choice() {
  const number = (name) => (fields[name].value === "" ? null : Number(fields[name].value));
  const uploaded = fields.source.value.startsWith("upload:");
  form.querySelectorAll(".uploaded").forEach((label) => (label.hidden = !uploaded));
  return {
    source: fields.source.value,
    scale: number("scale") ?? 1,
    fit: fields.fit.checked,
    floor: number("floor"),
    storeys: number("storeys"),
    units: (uploaded && fields.units.value.trim()) || null,
    dt_s: uploaded ? number("dt_s") : null,
    occupant: byId("occupant").value,
  };
}

async function ask(path, body) {
  try {
    const response = await fetch(path, body && { method: "POST", body });
    return await response.json();
  } catch {
    return { error: "The console does not answer." };
  }
}

function say(text, kind = "") {
  Object.assign(byId("verdict"), { textContent: text, className: kind });
}

export async function preview() {
  const own = ++newest;
  fits = false;
  say("Checking…");
  const found = await ask("/preview", JSON.stringify(choice()));
  if (own !== newest) return;
  byId("preview").hidden = Boolean(found.error);
  if (found.error) return say(found.error, "bad");
  fits = !found.refusal;
  const scale = Number(found.scale.toPrecision(3));
  if (fits) say(`${found.name} fits at a scale of ${scale}. The most is ${found.largest_scale}.`, "good");
  else say(found.refusal, "bad");
  const figures = {
    "JMA class": found.intensities.jma_class ?? "0",
    "MMI, estimated": found.intensities.estimated_mmi.toFixed(1),
    Peak: `${found.peak_m_s2.toFixed(2)} m/s²`,
    Lasts: `${found.duration_s.toFixed(0)} s`,
  };
  byId("figures").replaceChildren(
    ...Object.entries(figures).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
  byId("picture").src = found.picture;
  fillTable(byId("limits"), found.limits.map(([name, peak, , used]) => [name, peak, used]));
  byId("notes").replaceChildren(...found.notes.map((note) => element("li", {}, note)));
}

// One at a time, or a slow answer would undo an upload and put the earlier choice back.
export function refresh(wanted) {
  refreshed = refreshed.then(() => load(wanted));
  return refreshed;
}

async function load(wanted) {
  const { sources, runs, error } = await ask("/library");
  if (error) return;
  const chosen = wanted ?? fields.source.value;
  fields.source.replaceChildren(
    ...sources.map(({ id, label, about }) =>
      element("option", { value: id, title: about, selected: id === chosen }, label),
    ),
  );
  const rows = runs.map((run) => [
    element("a", { href: `/runs/${encodeURIComponent(run.id)}`, target: "_blank" }, run.name),
    run.at,
    run.outcome,
    run.fidelity_error === null
      ? "–"
      : `${(100 * run.fidelity_error).toFixed(1)} %${run.simulated ? " (simulated)" : ""}`,
  ]);
  fillTable(byId("runs"), [["Report", "When", "Outcome", "Error"], ...rows]);
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = async ({ target }) => {
  if (target.type === "file") {
    const body = new FormData();
    for (const file of target.files) body.append("file", file);
    say("Uploading…");
    const { id, error } = await ask("/uploads", body);
    target.value = "";
    if (error) return say(error, "bad");
    await refresh(id);
  }
  preview();
};
