// Which rules of two labels are worth an arrow.

const MOST_ARROWS = 30;
/** A way round explains a rule only if its first step is about as sure. */
const ABOUT = 0.8;

/** The best of the telling rules, without those that the opposite order outweighs or a step between explains. */
export function arrowsOf(rules) {
  const all = rules.map((rule) => ({ ...rule, from: rule.if[0], to: rule.then }));
  const outweighed = (rule) =>
    all.some(({ from, to, followed }) => from === rule.to && to === rule.from && followed > rule.followed);
  const forward = all.filter((rule) => rule.telling && rule.from !== rule.to && !outweighed(rule));
  const next = new Map(forward.map(({ from }) => [from, forward.filter((rule) => rule.from === from)]));
  const leadsTo = (label, goal) => next.get(label)?.some(({ to }) => to === goal);
  const explained = (rule) =>
    next
      .get(rule.from)
      .some(
        (first) =>
          first.lead < rule.lead && first.confidence >= ABOUT * rule.confidence && leadsTo(first.to, rule.to),
      );
  return forward.filter((rule) => !explained(rule)).slice(0, MOST_ARROWS);
}
