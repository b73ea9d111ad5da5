// Usage: node urql_checkout.mjs MODULE GRAPHQL_URL TOKEN
// Starts a sandbox payment with the module from docs/checkout.md, prints its id, then each new status until PAID.
import { pathToFileURL } from "node:url";
import WebSocket from "ws";

globalThis.WebSocket = WebSocket;
const [module, url, token] = process.argv.slice(2);
const { openCheckout } = await import(pathToFileURL(module));

let lastStatus;
const checkout = openCheckout({
  url,
  token,
  onChange({ status }) {
    if (status !== lastStatus) console.log((lastStatus = status));
    if (status === "PAID") checkout.close();
  },
  onError: () => console.log("refused"),
});

try {
  const { paymentId } = await checkout.pay("sandbox");
  await checkout.verify();
  console.log(paymentId);
} catch (error) {
  console.log(error.graphQLErrors[0].extensions.code);
}
