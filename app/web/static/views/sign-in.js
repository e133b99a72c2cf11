import { key } from "../api.js";
import { field, onSubmit, submit, text } from "../controls.js";
import { h, hint } from "../dom.js";

export function signIn(then, wasRefused) {
  const box = text({ type: "password", required: true, autofocus: true, pattern: "[ -~]+" });
  const enter = () => {
    key.set(box.value.trim());
    then();
  };
  return h(
    "form.card.narrow",
    onSubmit(enter),
    h("h1", "Sign in"),
    hint("Open the link that ", h("code", "taurho serve"), " printed, or paste the key."),
    field("Key", box, ["On the service's machine, ", h("code", "taurho key"), " prints it."]),
    wasRefused && h("p.problem", { role: "alert" }, "The service does not take that key."),
    submit("Sign in"),
  );
}
