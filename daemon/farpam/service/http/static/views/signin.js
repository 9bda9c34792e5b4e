// Asks for the token.

import { el } from "../dom.js";

export function signInView(wasRefused, onsubmit) {
  const name = "Read token";
  const input = el("input", {
    type: "password",
    "aria-label": name,
    placeholder: name,
    required: true,
    autocomplete: "off",
  });
  const submit = (event) => {
    event.preventDefault();
    onsubmit(input.value);
  };
  return el(
    "form.card.signin",
    { onsubmit: submit },
    el("h2", "Sign in"),
    el(
      "p",
      "Open the link that ",
      el("code", "farpam dashboard"),
      " prints, or paste the contents of ",
      el("code", "read.token"),
      " from the state folder.",
    ),
    wasRefused && el("p.notice.bad", "That is not the read token."),
    el("div.tools", input, el("button.primary", { type: "submit" }, "Open")),
  );
}
