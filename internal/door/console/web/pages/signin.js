import { api, hasToken, keepToken, refreshNow } from "../api.js";
import { fill, h } from "../dom.js";
import { prose } from "../format.js";

/** Stands in for any page until there is a token, and leaves its address alone. @returns {Page} */
export function signInPage() {
  const input = h("input", { id: "token", type: "password", autocomplete: "off", required: true });
  const refusal = h("p", { class: "bad-text", role: "alert" });
  const form = h(
    "form",
    { class: "stack tight" },
    h("label", { for: "token" }, "Link or token"),
    h("div", { class: "actions" }, input, h("button", { class: "button primary" }, "Continue")),
    refusal,
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    keepToken(input.value.replace(/^.*token=/, "").replace(/\W/g, ""));
    await api("status").then(refreshNow, () =>
      fill(refusal, "That is not this console’s token. Each start makes a new one."),
    );
  });
  const goal = location.hash.startsWith("#/approvals/") ? "review this request" : "open the console";
  const node = h(
    "div",
    { class: "card padded sign-in stack" },
    h("h1", {}, `Sign in to ${goal}`),
    h(
      "p",
      { class: "muted" },
      hasToken() && "This browser’s token is out of date: each start makes a new one. ",
      prose(
        "Open the link that `errand ui` printed in its terminal, or paste it here. This page then carries on by itself.",
      ),
    ),
    form,
  );
  return { title: "Sign in", node, refresh: async () => {} };
}
