// Which rules of two labels are worth an arrow.

/** A detour explains a rule only if its first step has at least this share of the rule's confidence. */
const LEAST_DETOUR_CONFIDENCE = 0.8;

/**
 * The rules that the daemon marks as `telling`, each with `from` and `to`.
 * Those that the opposite order outweighs, or that a detour explains, are left out.
 */
export function arrowsOf(rules) {
  const all = rules.map((rule) => ({ ...rule, from: rule.if[0], to: rule.then }));
  const forward = all.filter((rule) => rule.telling && rule.from !== rule.to && !isOutweighed(rule, all));
  const byStart = new Map();
  for (const rule of forward) {
    if (!byStart.has(rule.from)) byStart.set(rule.from, []);
    byStart.get(rule.from).push(rule);
  }
  return forward.filter((rule) => !hasDetour(rule, byStart));
}

/** Whether the same two labels come more often in the opposite order. */
function isOutweighed(rule, all) {
  return all.some(
    (other) => other.from === rule.to && other.to === rule.from && other.followed > rule.followed,
  );
}

/** Whether a -> c is explained by a -> b and b -> c, where b comes sooner than c and is about as sure. */
function hasDetour(rule, byStart) {
  return byStart.get(rule.from).some((first) => {
    const isSooner = first.lead < rule.lead;
    const isAsSure = first.confidence >= LEAST_DETOUR_CONFIDENCE * rule.confidence;
    const secondSteps = byStart.get(first.to) ?? [];
    return isSooner && isAsSure && secondSteps.some((second) => second.to === rule.to);
  });
}
