"use strict";

const FIRST_ROWS = 12;
const MORE_ROWS = 100;

const data = JSON.parse(document.getElementById("data").textContent);
const [filter, count, more] = ["filter", "count", "more"].map((id) => document.getElementById(id));
const table = document.querySelector("#rows table");
const text = (name, row) => data.texts[name].labels[data.texts[name].codes[row]];

let order = data.oracle.map((_, row) => row);
let nShown = FIRST_ROWS;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function cell(className, value, note) {
  const notes = note ? [element("small", "", note)] : [];
  return element("td", className, element("span", "value", value), ...notes);
}

function rateCell(rate, row) {
  const written = (values) => values?.[row]?.toFixed(rate.decimals);
  const interval = written(rate.low) && `${written(rate.low)} to ${written(rate.high)}`;
  const made = cell("number", written(rate.values) ?? "–", interval);
  made.dataset.title = rate.title;
  return made;
}

function tableRow(row) {
  const refusal = text("refusal", row);
  const figures = refusal
    ? [Object.assign(cell("text refusal", refusal), { colSpan: data.rates.length || 1 })]
    : data.rates.map((rate) => rateCell(rate, row));
  const suite = text("suite", row);
  const condition = cell("text", text("condition", row), suite === "clean" ? "" : suite);
  return element("tr", "", condition, cell("text", text("system", row)), ...figures);
}

// A word is looked for in each distinct label once, not in every row.
function matcher(word) {
  const excluded = word.length > 1 && word.startsWith("-");
  const sought = excluded ? word.slice(1) : word;
  const columns = Object.values(data.texts).map(({ labels, codes }) => {
    const holds = labels.map((label) => label.toLowerCase().includes(sought));
    return (row) => holds[codes[row]];
  });
  return (row) => columns.some((holds) => holds(row)) !== excluded;
}

function show() {
  const matchers = filter.value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  const rows = order.filter((row) => matchers.every((matches) => matches(row)));
  table.tBodies[0].replaceChildren(...rows.slice(0, nShown).map(tableRow));
  count.value = `${rows.length.toLocaleString("en")} of ${order.length.toLocaleString("en")} rows`;
  more.hidden = rows.length <= nShown;
}

function alphabetical({ labels, codes }) {
  const sorted = [...labels].sort(new Intl.Collator("en", { numeric: true }).compare);
  const places = new Map(sorted.map((label, place) => [label, place]));
  return codes.map((code) => places.get(labels[code]));
}

function addHeading(title, className, keys) {
  const heading = element("th", className, element("button", "", title));
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const key = keys();
    const place = (row) => (key[row] === null ? 2 : data.oracle[row]);
    order.sort((a, b) => place(a) - place(b) || sign * (key[a] - key[b]) || a - b);
    show();
  });
  table.tHead.rows[0].append(heading);
}

addHeading("Condition", "text", () => alphabetical(data.texts.condition));
addHeading("System", "text", () => alphabetical(data.texts.system));
for (const rate of data.rates) addHeading(rate.title, "number", () => rate.values);

filter.addEventListener("input", () => {
  nShown = FIRST_ROWS;
  show();
});
more.addEventListener("click", () => {
  nShown += MORE_ROWS;
  show();
});
show();

for (const button of document.querySelectorAll(".unfold")) {
  button.addEventListener("click", () => {
    for (const row of button.previousElementSibling.querySelectorAll("tr")) row.hidden = false;
    button.remove();
  });
}
