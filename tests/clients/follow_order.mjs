// Usage: node follow_order.mjs WS_URL TOKEN ORDER_ID AFTER_VERSION LAST_VERSION
// Prints the version of each event, as received, and resumes after any error or close.
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "graphql-ws";
import WebSocket from "ws";

const query = `subscription ($orderId: ID!, $afterVersion: Int) {
  orderUpdates(orderId: $orderId, afterVersion: $afterVersion) {
    order { version status }
    events { version type }
  }
}`;

const [url, token, orderId, afterArgument, lastArgument] = process.argv.slice(2);
const lastVersion = Number(lastArgument);
let afterVersion = Number(afterArgument);

while (afterVersion < lastVersion) {
  const client = createClient({
    url,
    webSocketImpl: WebSocket,
    connectionParams: { authorization: `Bearer ${token}` },
    // The client's own retry would subscribe again with the old afterVersion.
    retryAttempts: 0,
  });
  try {
    for await (const { data, errors } of client.iterate({ query, variables: { orderId, afterVersion } })) {
      if (errors) throw errors;
      for (const { version } of data.orderUpdates.events) {
        console.log(version);
        afterVersion = version;
      }
      if (afterVersion >= lastVersion) break;
    }
  } catch (error) {
    console.error("resuming after", error.code ?? error.message ?? JSON.stringify(error));
  }
  // Disposing of a client that never connected rethrows the connection error.
  await Promise.allSettled([client.dispose()]);
  if (afterVersion < lastVersion) await sleep(50);
}
