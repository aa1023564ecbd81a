// Beside the transcript: the suspects, what each judge said of the selected step, and the cost.

class Panel {
  constructor(trace, select) {
    this.trace = trace;
    this.chip = (step, text = `step ${step}`) => el("button.chip", { onclick: () => select(step) }, text);
    this.rows = new Map(trace.suspects.map((step) => [step, suspectRow(trace, step, select)]));
    this.verdicts = el("section.card.verdicts");
    const suspects = el("section.card", {}, el("h2", {}, "Suspects"), [...this.rows.values()], this.stepSet());
    this.element = el("aside.panel", {}, this.rows.size > 0 && suspects, this.verdicts, cost(trace));
  }

  stepSet() {
    const { step_set: steps, coverage } = this.trace;
    if (!steps) return null;
    const promise = coverage && `Such sets hold the cause in ${percent(coverage)} of runs.`;
    return el("details.step-set.small.muted", { open: steps.length <= 8 },
      el("summary", {}, `Step set of ${steps.length}. `, promise),
      el("div.row", {}, steps.map((step) => this.chip(step, `${step}`))),
    );
  }

  select(index) {
    for (const [step, row] of this.rows) row.ariaCurrent = `${step === index}`;
    const { steps, verdicts, label } = this.trace;
    const { interval } = steps[index];
    const support = (verdict) => verdict.scores[index] ?? (verdict.pick === index ? 1 : 0);
    fill(this.verdicts,
      el("header.row", {},
        el("h2", {}, `Judges on step ${index}`),
        interval && el("span.small.muted.push", { title: "Credible interval of the probability" },
          `${percent(steps[index].probability)} (${interval.map(percent).join(" to ")})`),
      ),
      verdicts.toSorted((a, b) => support(b) - support(a)).map((verdict) => this.verdict(verdict, index)),
      label?.step === index && label.reason &&
        el("div.verdict", {}, el("div", {}, badge("label", "good")), el("p", {}, label.reason)),
    );
  }

  verdict(verdict, index) {
    const { judge, model, error, pick, scores, findings } = verdict;
    const finding = findings.find(({ step }) => step === index);
    const score = index in scores ? percent(scores[index]) : pick === index && "its pick";
    return el("div.verdict", {},
      el("div.row", {},
        el("h3", { title: model ?? "" }, judge),
        el("span.push"),
        error ? badge("failed", "warn") : pick === null && badge("abstained"),
        pick !== null && pick !== index && this.chip(pick, `blames step ${pick}`),
        score && badge(score, pick === index ? "blame" : "plain"),
      ),
      error && el("p.muted", {}, error),
      finding?.reason && el("p", {}, finding.reason),
      finding?.fix && el("p.fix", {}, el("b", {}, "Fix "), finding.fix),
      finding?.evidence.length > 0 &&
        el("div.row.small.muted", {}, "Evidence", finding.evidence.map((step) => this.chip(step))),
    );
  }
}

function suspectRow(trace, index, select) {
  const { agent, probability } = trace.steps[index];
  return el("button.suspect-row", { onclick: () => select(index) },
    el("span.clip", {}, el("b", {}, `Step ${index} `), el("span.muted", {}, agent)),
    meter(probability),
    el("span", {}, percent(probability)),
  );
}

/** The totals, then a waterfall: each judge's bar starts when its stage did. */
function cost({ verdicts, total, spent }) {
  const share = (seconds) => seconds / (total.latency_s || 1);
  return el("section.card", {},
    el("div.waterfall", {},
      el("h2", {}, "Cost"),
      ["Tokens", "Dollars", "Time"].map((text) => el("b.muted", {}, text)),
      [...verdicts, { judge: "All judges", start_s: 0, cost: total }].map(({ judge, start_s, cost }) => [
        el("span.clip", { title: judge }, judge),
        [cost.tokens, cost.dollars, cost.time].map((text) => el("span.muted", {}, text)),
        cost.latency_s > 0 && meter(share(cost.latency_s), share(start_s)),
      ]),
    ),
    spent.tokens !== total.tokens &&
      el("p.small.muted", {}, `Verdicts were reused. This run paid for ${spent.tokens} tokens (${spent.dollars}).`),
  );
}
