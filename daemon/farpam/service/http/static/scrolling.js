// Each entry of the browser's history keeps how far the page was scrolled. The browser would try to restore
// that itself, but before the cards have their answers.

history.scrollRestoration = "manual";
addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));

/** Scrolls to where the user was in this entry, if they have been here, once `loading` is done. */
export async function restoreScroll(loading) {
  const top = history.state?.top;
  const address = location.href;
  await loading;
  if (top && location.href === address && scrollY === 0) scrollTo(0, top);
}
