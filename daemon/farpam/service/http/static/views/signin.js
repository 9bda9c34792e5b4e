// Asks for the token.

import { tokenIn } from "../api.js";
import { el, prose } from "../dom.js";

export function signInView(wasRefused, onsubmit) {
  const name = "Link or read token";
  const input = el("input", {
    type: "password",
    "aria-label": name,
    placeholder: name,
    required: true,
    autocomplete: "off",
  });
  const submit = (event) => {
    event.preventDefault();
    onsubmit(tokenIn(input.value) ?? input.value);
  };
  return el(
    "form.card.signin",
    { onsubmit: submit },
    el("h2", "Sign in"),
    el(
      "p",
      prose(
        "Paste the link that `farpam dashboard` prints, or the contents of `read.token` in the state folder.",
      ),
    ),
    wasRefused && el("p.notice.bad", "That is not the read token."),
    el("div.tools", input, el("button.primary", { type: "submit" }, "Open")),
  );
}
