// The connection to the rig, and the controls. The rig's own nodes decide what is allowed:
// a button is greyed out only as a courtesy.

import { byId, element } from "./dom.js";
import { enableJogging } from "./jog.js";
import * as library from "./library.js";
import { drawPlots } from "./plots.js";
import { drawRig } from "./view.js";

const SILENCE_MS = 2000;
const OFFERED_IN = {
  arm: ["disarmed", "homed", "boarding"],
  board: ["homed", "armed"],
  disarm: ["homed", "armed", "boarding"],
  reset: ["faulted"],
  occupant: ["disarmed", "homed", "boarding"],
};
let socket;
let state = { mode: "offline" };
let silence;

function send(verb, more = {}) {
  if (verb !== "jog") tell("");
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: verb, ...more }));
  else tell("No connection. To stop the rig, use the emergency stop.", true);
}

function tell(text, bad = false) {
  Object.assign(byId("message"), { textContent: text, hidden: !text, className: bad ? "bad" : "" });
}

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`);
  socket.onclose = () => {
    show({ mode: "offline" });
    setTimeout(connect, 1000);
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (!message.mode) return tell(message.problem ?? message.notice, Boolean(message.problem));
    clearTimeout(silence);
    silence = setTimeout(() => show({ mode: "offline" }), SILENCE_MS);
    show(message);
  };
}

function show(next) {
  const before = state;
  state = next;
  const { mode, cause, control, activity } = state;
  byId("mode").textContent = byId("mode").dataset.mode = mode;
  byId("rig").textContent = state.rig ? `${state.rig}, ${state.hardware}` : "no rig";
  byId("control").textContent =
    { you: "Release control", other: "Another page has control" }[control] ?? "Take control";
  byId("control").disabled = control === "other" || ["offline", "replay"].includes(mode);
  Object.assign(byId("cause"), { hidden: mode !== "faulted", className: "bad" });
  byId("cause").firstChild.textContent = `Fault: ${cause}`;

  const offered = (modes) => control === "you" && modes.includes(mode);
  for (const [id, modes] of Object.entries(OFFERED_IN)) byId(id).disabled = !offered(modes);
  byId("play").disabled = !offered(["armed"]) || Boolean(activity) || !library.fits;
  for (const button of byId("jog").children) {
    const axis = "xyz"[button.dataset.direction.split(",").findIndex(Number)];
    button.disabled = !offered(["armed", "jogging"]) || Boolean(activity) || !state.axes.includes(axis);
  }
  const [elapsed_s, duration_s] = activity === "playing" && state.progress_s ? state.progress_s : [0, 0];
  byId("progress").value = duration_s ? elapsed_s / duration_s : 0;
  byId("activity").textContent = duration_s
    ? `${elapsed_s.toFixed(0)} of ${duration_s.toFixed(0)} s`
    : (activity ?? "");

  if (state.occupant) byId("occupant").value = state.occupant;
  if (state.occupant && state.occupant !== before.occupant) library.refresh().then(library.preview);
  else if (state.runs_made !== before.runs_made) library.refresh();
  showDevices(state);
  drawRig(state);
  drawPlots(state);
}

function showDevices({ tensions_n = [], most_tension_n, health = [] }) {
  byId("tensions").replaceChildren(
    ...tensions_n.map((value, index) =>
      element("div", {}, `${index + 1}: ${value} N`, element("meter", { max: most_tension_n, value })),
    ),
  );
  byId("health").replaceChildren(
    ...health.map(({ name, well, text }) =>
      element("li", { className: well ? "" : "bad" }, text ? `${name}: ${text}` : name),
    ),
  );
}

// On the way down, so that a finger that slides off the button has still stopped the rig.
byId("stop").onpointerdown = byId("stop").onclick = () => send("stop");
addEventListener("keydown", (event) => {
  if (event.key === "Escape" || (event.key === " " && !event.target.matches("input, select"))) {
    event.preventDefault();
    document.activeElement.blur();
    send("stop");
  }
});
byId("control").onclick = () => send(state.control === "you" ? "release" : "take");
for (const verb of ["board", "disarm", "reset"]) byId(verb).onclick = () => send(verb);
byId("arm").onclick = () => {
  const warning = `The real rig will move, with a ${state.occupant} occupant. Is the area clear?`;
  if (state.hardware !== "real" || confirm(warning)) send("arm");
};
byId("play").onclick = () => send("play", { choice: library.choice() });
byId("occupant").onchange = ({ target }) => send("occupant", { occupant: target.value });
enableJogging((direction) => send("jog", { direction, seen_s: state.now_s }));
connect();
