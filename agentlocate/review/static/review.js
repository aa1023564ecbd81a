// Labels one trace after another. The page moves on only once the server has stored the label.

const SAMPLES = {
  random: ["random sample", "info", "Drawn at random. Accuracy and coverage are measured on these, so try not to skip."],
  targeted: ["targeted", "plain", "Chosen because its label would teach the calibration most."],
};

let state = null;
let view = null;
let waiting = false;

function say(text, failed = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("failed", failed);
}

/** Shows the state that the server answers with. A key pressed meanwhile would hit an unseen trace. */
async function request(options, done, failed) {
  if (waiting) return;
  waiting = true;
  try {
    const response = await fetch(`/state${location.search}`, options);
    if (!response.ok) return say(`${failed} ${await response.text()}`, true);
    state = await response.json();
    byId("reason").value = "";
    draw();
    say(done);
  } catch (error) {
    say(`${failed} Is agentlocate review still running? (${error.message})`, true);
  } finally {
    waiting = false;
  }
}

function act(action, done, fields = {}) {
  const body = JSON.stringify({ action, position: state.position, ...fields });
  return request({ method: "POST", body }, done, "Not saved.");
}

function label(step) {
  const done = `Saved ${step === null ? "no single step" : `step ${step}`} for ${state.trace.id}`;
  return act("label", done, { step, reason: byId("reason").value });
}

function draw() {
  const { trace, labelled, traces, sample, position } = state;
  fill(byId("progress"), meter(labelled / traces), `${labelled} of ${traces} labelled`, sample && badge(...SAMPLES[sample]));
  byId("trace").hidden = !trace;
  byId("finished").hidden = Boolean(trace);
  byId("undo").disabled = position === 0;
  document.activeElement.blur(); // or Enter would press the last clicked button again
  offer(null);
  view = trace && new TraceView(trace, { blind: byId("blind").checked, onSelect: offer });
  scrollTo(0, 0);
}

function offer(step) {
  byId("blame").disabled = step === null;
  byId("blame").firstChild.textContent = step === null ? "Select a step" : `Blame step ${step}`;
}

function blameSuspect(place) {
  const step = view && !view.blind ? view.trace.suspects[place] : undefined;
  if (step !== undefined) label(step);
}

byId("blame").onclick = () => label(view.selected);
byId("none").onclick = () => view && label(null);
byId("skip").onclick = () => view && act("skip", `Skipped ${state.trace.id}`);
byId("undo").onclick = () => act("undo", "Undone");
byId("blind").onchange = draw;
onEnter(byId("reason"), () => byId("blame").click());

// After a click with the mouse on a suspect or a link, Enter should blame, not click again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary, #blind")?.blur());

const once = (action) => (event) => event.repeat || action(); // a held key must not label the whole queue
const press = (id) => once(() => byId(id).click());
const reviewKeys = {
  Enter: press("blame"),
  n: press("none"),
  s: press("skip"),
  u: press("undo"),
  h: press("blind"),
  r: () => byId("reason").focus(),
};
for (const key of "12345") reviewKeys[key] = once(() => blameSuspect(key - 1));
onKeys(() => ({ ...pageKeys, ...view?.keys, ...reviewKeys }));

request({}, "", "Nothing was loaded.");
