// One trace, as the report and the review page both show it. `trace` is a TraceView of view.py.

const OPEN_CHARACTERS = 20000; // a longer suspect stays folded, as laying out megabytes takes seconds

class TraceView {
  /** With `blind`, nothing on the page tells which step the judges suspect. */
  constructor(trace, { blind = false, onSelect = () => {} } = {}) {
    Object.assign(this, { trace, blind, onSelect, selected: null });
    const select = (index, options) => this.select(index, options);
    this.timeline = new Timeline(trace, select);
    this.transcript = new Transcript(trace, select);
    this.panel = new Panel(trace, select);
    this.suspect = blind ? undefined : trace.suspects[0];

    byId("trace").classList.toggle("blind", blind);
    fill(byId("trace"), headline(trace, blind), this.timeline.element, this.transcript.element, this.panel.element);
    if (this.suspect !== undefined) {
      if (trace.steps[this.suspect].text.length <= OPEN_CHARACTERS) this.transcript.unfold(this.suspect);
      this.select(this.suspect);
    } else if (!blind) {
      this.panel.select(0); // shows why the judges failed
    }
  }

  select(index, { scroll = true } = {}) {
    const findings = this.blind ? [] : this.trace.verdicts.flatMap((verdict) => verdict.findings);
    const evidence = findings.filter(({ step }) => step === index).flatMap((finding) => finding.evidence);
    this.selected = index;
    this.timeline.select(index, [...new Set(evidence)]);
    this.transcript.select(index, this.suspect);
    this.panel.select(index);
    if (scroll) this.transcript.scrollTo(index);
    this.onSelect(index);
  }

  move(by) {
    const index = this.selected === null ? 0 : this.selected + by;
    if (index in this.trace.steps) this.select(index);
  }

  nextSuspect() {
    const suspects = this.blind ? [] : this.trace.suspects;
    if (suspects.length) this.select(suspects[(suspects.indexOf(this.selected) + 1) % suspects.length]);
  }

  get keys() {
    return {
      j: () => this.move(1),
      k: () => this.move(-1),
      ArrowRight: () => this.move(1),
      ArrowLeft: () => this.move(-1),
      c: () => this.nextSuspect(),
      o: () => this.transcript.toggle(this.selected ?? 0),
      "/": () => this.transcript.field.focus(),
    };
  }
}

function headline(trace, blind) {
  const [index] = trace.suspects;
  const step = trace.steps[index];
  const answer = step
    ? [el("em", {}, step.agent), ` at step ${index} `, el("span.muted", {}, percent(step.probability))]
    : "No judge gave a verdict";
  const fold = (name, text) =>
    text && el("details.task", {}, el("summary.clip", {}, el("b", {}, `${name} `), el("span", {}, text)), el("p", {}, text));
  return el("header.headline", {},
    el("div.row", {},
      el("h1", {}, blind ? "Which step caused the failure?" : answer),
      el("span.row.suggestion", {}, trace.flags.map(flagBadge)),
      trace.label && badge(trace.label.step === null ? "label: no single step" : `label: step ${trace.label.step}`, "good"),
      el("b.push.trace-id", {}, trace.id),
      el("span.muted", {}, `${trace.total.tokens} tokens · ${trace.total.dollars}`),
    ),
    fold("Task", trace.task),
    fold("Expected", trace.expected),
    trace.notes.map((note) => el("p.note.suggestion", {}, note)),
  );
}
