// The steps in order, with long ones folded, and a search through them.

const FOLD_CHARACTERS = 480;
const FOLD_LINES = 6;
const MOST_MARKS = 500; // in one step; a search for "e" must not make a million elements

class Transcript {
  constructor(trace, select) {
    this.trace = trace;
    this.choose = select;
    this.pattern = null;
    this.matches = [];
    this.match = undefined;
    this.unfolded = new Set();
    this.bodies = trace.steps.map(() => el("div"));
    this.articles = trace.steps.map((step, index) => this.article(step, index));
    trace.steps.forEach((_, index) => this.draw(index));

    this.found = el("span.small.muted.push", { role: "status" });
    this.field = el("input", {
      type: "search",
      placeholder: "Search the steps  /",
      ariaLabel: "Search the steps",
      oninput: () => this.search(this.field.value),
    });
    onEnter(this.field, (event) => this.nextMatch(event.shiftKey));
    this.list = el("div.steps", {}, this.articles);
    const header = el("header.row", {}, el("h2", {}, "Transcript"), this.found, this.field);
    this.element = el("section.transcript.card", {}, header, this.list);
  }

  article(step, index) {
    const { label, suspects } = this.trace;
    const header = el("header.row", {},
      el("span.number", {}, `${index}`),
      el("h3", {}, step.agent),
      step.kind !== "agent" && badge(step.kind),
      step.error && badge("error", "warn"),
      index === label?.step && badge("label", "good"),
      el("span.push.small.muted", { title: step.source ? "Its id in the tool that recorded it" : "" }, step.source),
      step.probability >= 0.02 &&
        el("span.suggestion", {}, badge(percent(step.probability), index === suspects[0] ? "blame" : "plain")),
    );
    return el("article.step", { onclick: () => this.choose(index, { scroll: false }) }, header, this.bodies[index]);
  }

  draw(index) {
    const { text } = this.trace.steps[index];
    const head = text.slice(0, FOLD_CHARACTERS).split("\n", FOLD_LINES).join("\n").trimEnd();
    const long = text.length - head.length > 80;
    const folded = long && !this.unfolded.has(index);
    const toggle = () => {
      this.unfolded[folded ? "add" : "delete"](index);
      this.draw(index);
    };
    fill(this.bodies[index],
      el("pre", {}, folded ? `${head} …` : marked(text, index === this.match && this.pattern)),
      long && el("button.link.small", { onclick: toggle, ariaExpanded: `${!folded}` },
        folded ? `Show all ${number(text.length)} characters` : "Fold"),
    );
  }

  unfold(index) {
    this.unfolded.add(index);
    this.draw(index);
  }

  toggle(index) {
    this.bodies[index].querySelector("button")?.click();
    this.scrollTo(index);
  }

  select(index, suspect) {
    this.selected = index;
    this.articles.forEach((article, step) => {
      article.classList.toggle("selected", step === index);
      article.classList.toggle("suspect", step === suspect);
    });
  }

  /** Leaves the end of the step before in view, as that is usually what this step answers. */
  scrollTo(index) {
    this.list.scrollTop = this.articles[index].offsetTop - this.list.clientHeight / 5;
  }

  search(query) {
    this.pattern = query ? literalPattern(query) : null;
    this.matches = this.trace.steps.flatMap(({ text }, index) => (this.pattern?.test(text) ? [index] : []));
    this.found.textContent = query ? `in ${counted(this.matches.length, "step")}` : "";
    this.showMatch(this.matches[0]);
  }

  nextMatch(backwards) {
    const { matches, selected } = this;
    this.showMatch(backwards
      ? (matches.findLast((index) => index < selected) ?? matches.at(-1))
      : (matches.find((index) => index > selected) ?? matches[0]));
  }

  showMatch(index) {
    const before = this.match;
    this.match = index;
    if (this.unfolded.delete(before)) this.draw(before); // or typing would leave a trail of open steps
    if (index === undefined) return;
    this.unfold(index);
    this.choose(index);
    const { offsetTop } = this.bodies[index].querySelector("mark");
    this.list.scrollTop = Math.max(this.list.scrollTop, offsetTop - this.list.clientHeight / 2);
    this.found.textContent = `${this.matches.indexOf(index) + 1} of ${counted(this.matches.length, "step")}`;
  }
}

/** The text as strings and marks. Splitting on a pattern with one group puts the matches at odd places. */
function marked(text, pattern) {
  if (!pattern) return text;
  const parts = text.split(pattern, 2 * MOST_MARKS + 1);
  const rest = text.slice(parts.join("").length);
  return [parts.map((part, place) => (place % 2 ? el("mark", {}, part) : part)), rest];
}
