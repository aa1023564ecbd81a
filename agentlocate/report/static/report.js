// Switches between the overview and one trace. A trace's JSON is parsed only when it is opened.

const stored = byId("stored").children;
const load = (position) => JSON.parse(stored[position].textContent);
const list = stored.length === 1 ? null : new TraceList(JSON.parse(byId("rows").textContent), load);
let view = null;
let opened = null;
let overviewScroll = 0;

function route() {
  const position = list ? parseInt(location.hash.slice(1)) : 0;
  const isTrace = position in stored;
  if (!view) overviewScroll = scrollY;
  byId("trace").hidden = !isTrace;
  if (list) {
    byId("overview").hidden = isTrace;
    byId("navigation").hidden = !isTrace;
    byId("previous").disabled = list.neighbour(position, -1) === undefined;
    byId("next").disabled = list.neighbour(position, 1) === undefined;
  }
  view = isTrace ? new TraceView(load(position)) : null;
  scrollTo(0, isTrace ? 0 : overviewScroll);
  if (isTrace) opened = position;
  else byId("list").querySelector(`a[href="#${opened}"]`)?.focus({ preventScroll: true });
}

function openNeighbour(by) {
  const position = list?.neighbour(opened, by);
  if (position !== undefined) location.hash = position;
}

const traceKeys = {
  "[": () => openNeighbour(-1),
  "]": () => openNeighbour(1),
  Escape: () => list && (location.hash = "all"),
};
const overviewKeys = {
  j: () => list.moveFocus(1),
  k: () => list.moveFocus(-1),
  "/": () => byId("filter").focus(),
};
onKeys(() => ({ ...pageKeys, ...(view ? { ...view.keys, ...traceKeys } : overviewKeys) }));

byId("previous").onclick = traceKeys["["];
byId("next").onclick = traceKeys["]"];
for (const button of document.querySelectorAll("[data-only]")) {
  button.onclick = () => list.only(JSON.parse(button.dataset.only));
}
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
