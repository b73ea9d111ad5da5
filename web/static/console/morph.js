/** Patches `target` in place to match `source`, preserving focus, selection and form input. */
export function morphNode(target, source) {
  if (target.nodeType !== Node.ELEMENT_NODE) {
    if (target.nodeValue !== source.nodeValue) target.nodeValue = source.nodeValue;
  } else if (target.localName !== "form") {
    copyAttributes(target, source);
    morphChildren(target, source);
  }
}

function copyAttributes(target, source) {
  for (const name of target.getAttributeNames()) {
    if (name !== "open" && !source.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) {
    if (target.getAttribute(name) !== value) target.setAttribute(name, value);
  }
}

function morphChildren(target, source) {
  const unmatchedChildren = Map.groupBy(target.children, getElementKey);
  let cursor = target.firstChild;
  const removeUntil = (end) => {
    while (cursor !== end) {
      const removedNode = cursor;
      cursor = cursor.nextSibling;
      removedNode.remove();
    }
  };
  for (const child of [...source.childNodes]) {
    const matchedNode =
      child.nodeType === Node.ELEMENT_NODE
        ? unmatchedChildren.get(getElementKey(child))?.shift()
        : cursor?.nodeType === child.nodeType && cursor;
    // Moving a node would blur it, so leave a matched node in position and remove the nodes before it.
    if (matchedNode?.parentNode === target) {
      removeUntil(matchedNode);
      cursor = matchedNode.nextSibling;
    } else {
      target.insertBefore(matchedNode || child, cursor);
    }
    if (matchedNode) morphNode(matchedNode, child);
  }
  removeUntil(null);
}

function getElementKey(element) {
  const name = element.getAttribute("id") ?? element.getAttribute("href") ?? element.getAttribute("class");
  return `${element.localName} ${name}`;
}
