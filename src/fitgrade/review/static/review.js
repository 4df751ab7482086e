// Keys and small comforts. Every form also works without them.
const all = (selector) => [...document.querySelectorAll(selector)];
const mark = document.getElementById("mark");

function typedNumber(field) {
  const text = field.value.trim().replace(",", ".").replace("−", "-");
  return text ? Number(text) : null;
}

function checkPoints(field) {
  const value = typedNumber(field);
  const { least, most } = field.dataset;
  const fits = value === null || (value >= Number(least) && value <= Number(most));
  field.setCustomValidity(fits ? "" : `Give a number from ${least} to ${most}.`);
}

function isTyping(event) {
  return event.target.matches("textarea, select, input:not([type=checkbox])");
}

function isPlainKey(event) {
  return !(event.ctrlKey || event.metaKey || event.altKey || event.repeat || isTyping(event));
}

function setUpMarking() {
  const items = all("#mark [name=item]");
  const { points, comment } = mark.elements;
  const chips = all(".chip");
  const oneKey = document.getElementById("one-key");
  const maximum = Number(mark.dataset.maximum);
  const start = mark.elements.direction.value === "down" ? maximum : 0;
  let level; // the last one chosen, which is still ticked if its save has failed
  const worth = (item) => Number(item.dataset.points);
  const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

  function amounts() {
    const ticked = items.filter((item) => item.checked).map(worth);
    return typedNumber(points) === null ? ticked : [...ticked, typedNumber(points)];
  }

  function showTotal() {
    const given = amounts();
    const total = Math.min(maximum, Math.max(0, start + sum(given)));
    const isKnown = given.length && !Number.isNaN(total);
    document.getElementById("total").value = isKnown ? Number(total.toFixed(4)) : "–";
    checkPoints(points);
  }

  function save() {
    showTotal();
    mark.requestSubmit();
  }

  function give(ticked, other) {
    for (const item of items) item.checked = ticked.includes(item);
    points.value = other;
    save();
  }

  function giveFull() {
    const awards = items.filter((item) => worth(item) > 0);
    if (!start && sum(awards.map(worth)) === maximum) give(awards, "");
    else give([], maximum - start);
  }

  function offerComments() {
    const words = comment.value.toLowerCase().split(/\s+/);
    const fits = (text) => text !== comment.value && words.every((w) => text.toLowerCase().includes(w));
    const offered = chips.filter((chip) => fits(chip.textContent)).slice(0, 4);
    for (const chip of chips) chip.hidden = !offered.includes(chip);
  }

  function pressItem(item, event) {
    if (oneKey.checked && !event.shiftKey) {
      chooseLevel(item);
    } else {
      item.click();
    }
  }

  // It takes the place of the saved mark, and goes with whatever has been entered since.
  function chooseLevel(chosen) {
    const ticked = items.filter((item) => item.checked && !item.defaultChecked && item !== level);
    level = chosen;
    give([level, ...ticked], points.value === points.defaultValue ? "" : points.value);
  }

  function onKey(event) {
    // By position, so that Shift and the keyboard's layout make no difference.
    const item = items[Number(event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1]) - 1];
    const isOnControl = event.target.matches("a, button, summary, #rubric *") || isTyping(event);
    if (event.key === "Enter") {
      const isInComment = event.target === comment && !event.shiftKey && !event.isComposing;
      if (event.repeat || (isOnControl && !isInComment)) return;
      save();
    } else if (event.key === "Escape") event.target.blur();
    else if (!isPlainKey(event)) return;
    else if (item) pressItem(item, event);
    else if (event.key === "c") comment.focus();
    else if (event.key === "p") points.focus();
    else return;
    event.preventDefault();
  }

  for (const chip of chips) {
    chip.title = chip.textContent;
    chip.addEventListener("click", () => {
      comment.value = chip.textContent;
      chip.blur();
      comment.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
  const stored = localStorage.getItem(oneKey.dataset.question);
  if (stored) oneKey.checked = stored === "true";
  oneKey.addEventListener("change", () => localStorage.setItem(oneKey.dataset.question, oneKey.checked));
  document.getElementById("none").addEventListener("click", () => give([], 0 - start));
  document.getElementById("full").addEventListener("click", giveFull);
  document.addEventListener("keydown", onKey);
  comment.addEventListener("input", offerComments);
  mark.addEventListener("input", showTotal);
  mark.addEventListener("submit", (event) => {
    if (amounts().length) return;
    event.preventDefault();
    warn("Not saved: nothing is ticked. Tick an item, or press f for full credit or 0 for none.");
  });
  showTotal();
}

if (mark) setUpMarking();

document.addEventListener("keydown", (event) => {
  if (isPlainKey(event)) all("[data-key]").find((each) => each.dataset.key === event.key)?.click();
});

for (const field of all(".points")) field.addEventListener("input", () => checkPoints(field));
for (const button of all("[data-back]")) button.addEventListener("click", () => history.back());
for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}
for (const details of all("[data-remember]")) {
  details.open = localStorage.getItem(details.dataset.remember) !== "false";
  details.addEventListener("toggle", () => localStorage.setItem(details.dataset.remember, details.open));
}
