"use strict";
// Filters and keyboard movement. It only shows what the page already holds.

const form = document.querySelector(".filters");
if (form) {
  const PAGE = 25;
  const list = document.querySelector(".list");
  const more = document.querySelector("#more");
  const fields = Array.from(form.elements).filter((field) => field.name);
  const rows = Array.from(list.children, (node) => ({ ...node.dataset, markup: node.textContent }));

  // The markup was escaped with the rest of the page.
  const nodeOf = (row) =>
    (row.node ??= document.createRange().createContextualFragment(row.markup).firstChild);

  const textOf = (row) =>
    (row.text ??= `${row.name} ${row.markup}`
      .replace(/<[^>]*>/g, "")
      .replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code))
      .toLowerCase());

  const matcher = ({ name, value }) => {
    const text = value.trim().toLowerCase();
    if (name === "text") return (row) => textOf(row).includes(text);
    if (name === "rule") return (row) => row.rule.split(" ").includes(value);
    return (row) => row[name] === value;
  };

  const show = (room) => {
    const tests = fields.filter((field) => field.value).map(matcher);
    const matches = rows.filter((row) => tests.every((test) => test(row)));
    list.replaceChildren(...matches.slice(0, room).map(nodeOf));
    list.hidden = !matches.length;
    more.hidden = matches.length <= room;
    form.elements.case.parentElement.hidden = !form.elements.case.value;
    document.querySelector("#shown").value = matches.length
      ? `Showing ${list.children.length} of ${matches.length}`
      : "No attempt matches.";
  };

  const choose = (values) => {
    for (const field of fields) field.value = values[field.name] ?? "";
    show(PAGE);
  };

  // An address such as report.html#AGENT/CASE.TRIAL opens that attempt.
  const follow = (hash) => {
    const row = rows.find(({ name }) => `#${name}` === hash);
    if (!row) return;
    choose({ agent: row.agent, case: row.case });
    if (!nodeOf(row).isConnected) show(rows.length);
    row.node.open = true;
    row.node.scrollIntoView();
  };

  form.hidden = document.querySelector(".pager").hidden = false;
  form.addEventListener("input", () => show(PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => show(list.children.length * 2));
  document.querySelector("#clear").addEventListener("click", () => choose({}));
  document.querySelector("main").addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link?.hash === "#attempts") choose(link.dataset);
    else if (link) follow(link.hash);
  });
  addEventListener("hashchange", () => follow(location.hash));
  show(PAGE);
  follow(location.hash);
}

// The heat map is one stop for the Tab key; the arrow keys move inside it.
const heat = document.querySelector(".heat");
if (heat?.querySelector("td a")) {
  const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const rows = Array.from(heat.querySelectorAll("tr"));
  let stop = heat.querySelector("td a");
  stop.tabIndex = 0;
  heat.addEventListener("keydown", (event) => {
    const [move, cell] = [moves[event.key], event.target.closest("td")];
    if (!move || !cell) return;
    event.preventDefault();
    const cells = rows[rows.indexOf(cell.parentElement) + move[0]]?.cells;
    const next = cells?.[Math.min(cell.cellIndex + move[1], cells.length - 1)]?.querySelector("a");
    if (!next) return;
    stop.tabIndex = -1;
    stop = next;
    stop.tabIndex = 0;
    stop.focus();
  });
}
