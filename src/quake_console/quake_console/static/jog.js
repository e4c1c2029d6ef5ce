// Hold to run: a jog is sent again and again only while its button or key is down.

import { byId } from "./dom.js";

const REPEAT_MS = 60;

export function enableJogging(send) {
  const buttons = [...byId("jog").children];
  const held = new Set();

  function jog() {
    const ways = [...held].map((button) => button.dataset.direction.split(",").map(Number));
    send([0, 1, 2].map((axis) => ways.reduce((sum, way) => sum + way[axis], 0)));
  }
  function hold(button, down) {
    if (!button || down === held.has(button) || (down && button.disabled)) return;
    down ? held.add(button) : held.delete(button);
    button.classList.toggle("held", down);
    jog();
  }
  const letGo = () => buttons.forEach((button) => hold(button, false));
  const keyed = (event) => buttons.find((button) => button.dataset.key === event.key);

  for (const button of buttons) {
    button.onpointerdown = (event) => event.button === 0 && hold(button, true);
    button.onpointerleave = () => hold(button, false);
    button.oncontextmenu = (event) => event.preventDefault();
  }
  addEventListener("keydown", (event) => {
    const button = keyed(event);
    if (!button || button.disabled || event.target.matches("input, select")) return;
    event.preventDefault();
    if (!event.repeat) hold(button, true);
  });
  addEventListener("keyup", (event) => hold(keyed(event), false));
  for (const name of ["pointerup", "pointercancel", "blur", "visibilitychange"]) {
    addEventListener(name, letGo);
  }
  setInterval(() => {
    if ([...held].some((button) => button.disabled)) letGo();
    if (held.size) jog();
  }, REPEAT_MS);
}
