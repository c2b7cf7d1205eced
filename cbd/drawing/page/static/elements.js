// Making elements. Words go in as text, and never as markup.

const $ = (id) => document.getElementById(id);

function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Where the pointer is, in the coordinates of an element of a drawing.
function pointerIn(element, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(
    element.getScreenCTM().inverse(),
  );
}

// A field that the user is typing in is left alone.
function showIn(field, words) {
  if (document.activeElement !== field || !field.dataset.typing) field.value = words;
}

// Calls `accept` with each number that is entered, and then `restore` to show what holds.
function onNumber(field, accept, restore) {
  field.oninput = () => (field.dataset.typing = "yes");
  field.onchange = () => {
    delete field.dataset.typing;
    const value = parsed(field.value);
    if (value !== null) accept(value);
    restore();
  };
}

// Shows `words(event)` beside the pointer, while it is over an element.
function addTooltip(element, words) {
  const tip = $("tip");
  const show = (event) => {
    tip.textContent = words(event) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 10)}px`;
  };
  element.addEventListener("pointermove", show);
  element.addEventListener("pointerdown", show);
  element.addEventListener("pointerleave", () => (tip.hidden = true));
}
