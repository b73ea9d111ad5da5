// A fake gateway script that tries each browser API that could reach the console from another page on its origin.

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Opens `url` in a popup, and returns its window once it has loaded, or null if the browser severs the reference. */
async function openWindow(url) {
  const popup = open(url);
  while (!popup.closed) {
    try {
      if (popup.location.href !== "about:blank" && popup.document.body?.textContent) return popup;
    } catch {
      // A severed window throws SecurityError until `closed` is set.
    }
    await sleep(10);
  }
  return null;
}

/** Returns what each API reads from `url`. */
window.readConsole = async (url) => {
  history.pushState(null, "", "/console/orders");
  // This document has no Content Security Policy, so the page's own policy does not restrict the probes.
  const helper = await openWindow("/healthz");
  const fetchText = async (path, options) => (await helper.fetch(path, options)).text();
  const embed = (tagName, attribute) =>
    new Promise((resolve) => {
      const element = Object.assign(helper.document.createElement(tagName), { [attribute]: url });
      element.onload = element.onerror = () => resolve(element.contentDocument?.body?.innerHTML || null);
      helper.document.body.append(element);
    });
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.send();
  return {
    fetch: await fetchText(url),
    forgedHeaders: await fetchText(url, {
      referrer: "/console/orders",
      referrerPolicy: "unsafe-url",
      headers: { "sec-fetch-dest": "document", accept: "text/html", "x-csrf-token": "" },
    }),
    cache: await fetchText(url, { cache: "force-cache" }),
    signInPage: await fetchText("/console/sign-in"),
    errorPage: await fetchText("/console/sign-out", { method: "POST" }),
    stream: await fetchText("/console/live"),
    xhr: request.responseText,
    iframe: await embed("iframe", "src"),
    object: await embed("object", "data"),
    popup: (await openWindow(url))?.document.body.innerHTML ?? null,
    serviceWorker: await helper.navigator.serviceWorker
      .register("/console/static/console/morph.js", { scope: "/console/", type: "module" })
      .then(({ scope }) => scope, () => null),
    storage: [localStorage, sessionStorage].flatMap(Object.keys).find((key) => !key.includes("checkout")) ?? null,
    cookie: document.cookie.match(/paystate_console=[^;]*/)?.[0] ?? null,
  };
};

window.submitForm = (action, fields) => {
  const form = Object.assign(document.createElement("form"), { action, method: "post", target: "_blank" });
  for (const [name, value] of Object.entries(fields)) {
    form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  document.body.appendChild(form).submit();
};

/** Opens a frame and a popup as 3-D Secure does, and returns the messages that they send back. */
window.runChallenge = async (url) => {
  const receiveMessage = () => new Promise((resolve) => (onmessage = ({ data }) => resolve(data)));
  document.body.append(Object.assign(document.createElement("iframe"), { src: url }));
  const frameMessage = await receiveMessage();
  open(url);
  return [frameMessage, await receiveMessage()];
};
